import { messageOf, UserError } from '../base/errors.js';
import { counted, printable, quote } from '../base/text.js';
import { importDriver, type Imported } from '../import/import-driver.js';
import { unfolded } from '../import/pack.js';
import { namespaceName, objectName } from '../kube/crd.js';
import { DocumentErrors } from '../kube/yaml/mistakes.js';
import { readFiles } from '../preview/files.js';
import type { ImportFlags } from './import.js';
import { note } from './preview/notes.js';
import { printManifests } from './print.js';

/** Prints every object or, after a mistake, none: half a driver must not reach `kubectl apply`. */
export async function importManifests(name: string, flags: ImportFlags): Promise<void> {
  const { objects, notes } = await imported(name, flags).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    if (!(error instanceof DocumentErrors)) throw new UserError(printable(messageOf(error)));
    for (const { message } of error.errors) note(message);
    throw new UserError(
      `nothing is printed, for the ${counted(error.errors.length, 'reason')} above`,
    );
  });
  notes.forEach(note);
  printManifests(objects, unfolded);
}

async function imported(name: string, flags: ImportFlags): Promise<Imported> {
  const { filename, driverNamespace, namespace = 'stowage', value } = flags;
  if (!objectName(63).safeParse(name).success) {
    throw new UserError(
      `${quote(name)} is no driver’s name; use up to 63 lower-case letters, digits, "-" and "."`,
    );
  }
  if (!filename) throw new UserError('name the manifests with -f, or use -f - for a pipe');
  if (driverNamespace === undefined) {
    throw new UserError('say where the driver runs, as in --driver-namespace kube-system');
  }
  for (const [flag, text] of Object.entries({
    '--driver-namespace': driverNamespace,
    '-n': namespace,
  })) {
    if (namespaceName().safeParse(text).success) continue;
    throw new UserError(
      `${flag}: ${quote(text)} is no namespace; use lower-case letters, digits and "-"`,
    );
  }
  const values = value && Object.fromEntries(value.map(parseValue));
  const sources = await readFiles(filename);
  return importDriver({ ...flags, name, sources, namespace, driverNamespace, values });
}

function parseValue(text: string): [string, string] {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name) return [name, value];
  throw new UserError('--value: write NAME=VALUE, as in DRIVER_IMAGE=registry.example.com/disk:1');
}
