import { member } from '../base/json.js';
import { counted, nearest } from '../base/text.js';
import { driverKinds } from '../drivers/manifests/kinds.js';
import type { Manifest, ManifestDocument } from '../kube/yaml/documents.js';
import { DocumentError } from '../kube/yaml/errors.js';
import type { Mistakes } from '../kube/yaml/mistakes.js';
import { hooksAmong } from './hooks.js';

export interface SortedDocuments {
  /** For the StorageDriver. */
  readonly kept: ManifestDocument[];
  /** To be printed as objects of their own. */
  readonly separate: ManifestDocument[];
  readonly notes: string[];
}

const groupOf = ({ apiVersion }: Manifest): string => apiVersion.replace(/\/?[^/]*$/, '');
const acceptedNames = driverKinds.map(({ resource }) => resource.kind);

export function isSecret({ apiVersion, kind }: Manifest): boolean {
  return apiVersion === 'v1' && kind === 'Secret';
}

/** An old version or a misspelling of an accepted kind counts, so that it gets that kind's advice. */
function isMeantForDriver(object: Manifest): boolean {
  const meant = nearest(object.kind.normalize('NFKC'), acceptedNames);
  const group = groupOf(object);
  return driverKinds.some(
    ({ resource }) => resource.kind === meant && (resource.group === group || !group.includes('.')),
  );
}

/** @param passThrough Kinds that a StorageDriver does not accept, and that are to be printed. */
export function sortDocuments(
  documents: readonly ManifestDocument[],
  passThrough: readonly string[],
  mistakes: Mistakes,
): SortedDocuments {
  const sorted: SortedDocuments = { kept: [], separate: [], notes: [] };
  const hooks = hooksAmong(documents.map(({ object }) => object));
  for (const document of documents) {
    const { object, placeOf } = document;
    const { kind } = object;
    const name = member(object.metadata, 'name') ?? member(object.metadata, 'generateName');
    const title = typeof name === 'string' ? `${kind} ${name}` : kind;
    const hook = hooks.get(object);
    if (hook && hook.fate !== 'test') {
      const fate =
        hook.fate === 'kept'
          ? 'is kept as an ordinary object'
          : 'is left out, since Stowage runs no hooks';
      sorted.notes.push(`${title} is a Helm hook (${hook.events.join(', ')}); it ${fate}`);
    }
    if (hook && hook.fate !== 'kept') continue;

    if (isSecret(object)) {
      if (hook?.events.every((event) => !event.endsWith('-upgrade'))) {
        sorted.notes.push(
          `Helm writes ${title} only once, but each output of import overwrites it; if the chart generates its content, set that in the chart’s values`,
        );
      }
      sorted.separate.push(document);
    } else if (kind === 'PodSecurityPolicy') {
      sorted.notes.push(`${title} is left out, since Kubernetes 1.25 removed the kind`);
    } else if (isMeantForDriver(object)) {
      sorted.kept.push(document);
    } else if (passThrough.some((each) => each.toLowerCase() === kind.toLowerCase())) {
      sorted.separate.push(document);
      sorted.notes.push(`${title} is printed as it is; Stowage neither repairs nor removes it`);
    } else {
      const cure = `add --pass-through ${kind} to print it as an object of its own`;
      const problem = `${title} is not accepted, since a StorageDriver keeps no ${kind} of ${object.apiVersion}; ${cure}`;
      mistakes.add(new DocumentError(placeOf(), problem));
    }
  }
  const tests = [...hooks.values()].filter(({ fate }) => fate === 'test').length;
  if (tests > 0) sorted.notes.push(`left out ${counted(tests, 'object')} of Helm’s tests`);
  return sorted;
}
