import { z } from 'zod';
import { decodeText } from '../base/decode-text.js';
import { isRecord, member, omit } from '../base/json.js';
import { nearest } from '../base/text.js';
import { sourcesOf, type ManifestSource } from '../drivers/manifests/render.js';
import { features } from '../features.js';
import { checkDocument, namespaceName, objectName } from '../kube/crd.js';
import { checkConfigMapSize } from '../kube/config-map-size.js';
import { DocumentError, fileLimits } from '../kube/yaml/errors.js';
import { readDocuments, type ManifestDocument } from '../kube/yaml/documents.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { configMaps, secrets, type ConfigMap, type Secret } from '../kube/resources.js';
import type { InputFile } from './files.js';

/** A checked object from the files. */
export interface InputObject<T extends KubeObject = KubeObject> extends ManifestDocument<T> {
  readonly resource: Resource;
  readonly file: InputFile;
}

interface KnownKind {
  readonly resource: Resource;
  readonly parse: (document: ManifestDocument) => KubeObject;
}

const texts = z.record(z.string(), z.string('must be text; put it in quotes, or after "|"'));
const configMap = z.strictObject({
  apiVersion: z.literal('v1'),
  kind: z.string(),
  metadata: z.looseObject({ name: objectName() }),
  data: texts.optional(),
  binaryData: texts.optional(),
  immutable: z.boolean().optional(),
});
const configMapKind: KnownKind = {
  resource: configMaps,
  parse(document) {
    checkConfigMapSize(document, 'stowage import spreads a driver’s manifests over several');
    return checkDocument(configMap, document);
  },
};

const commonMetadata = z.looseObject({
  metadata: z.looseObject({
    namespace: z.preprocess((name) => (name === '' ? undefined : name), namespaceName().optional()),
    labels: texts.optional(),
    annotations: texts.optional(),
  }),
});
const METADATA_FIELDS = ['namespace', 'labels', 'annotations'];

/**
 * The objects in the files that matter to Stowage, checked and with their defaults.
 * @throws DocumentError for the first mistake.
 */
export async function readInputObjects(
  files: readonly InputFile[],
  defaultNamespace: string,
  note: (text: string) => void,
): Promise<InputObject[]> {
  const ownKinds = (await Promise.all(features.map((feature) => feature.kinds()))).flat();
  const given = new Map<string, InputObject>();
  const givenSecrets: InputObject[] = [];
  for (const file of files) {
    for (const document of readDocuments(file.content, file.name, fileLimits)) {
      const { placeOf } = document;
      const kind = knownKindOf(document, ownKinds);
      if (!kind) {
        const problem = `passed over: Stowage makes nothing from a ${document.object.kind}`;
        note(new DocumentError(placeOf(), problem).message);
        if (document.object.kind === 'Secret')
          givenSecrets.push(secretIn(document, file, defaultNamespace));
        continue;
      }
      const { resource } = kind;
      const object = check(kind, document, defaultNamespace);
      const title = `${resource.kind} ${keyOf(object)}`;
      const first = given.get(title)?.placeOf();
      if (first) {
        const where = `${first.source}, line ${first.line ?? 1}`;
        throw new DocumentError(placeOf(), `${title} is already defined at ${where}; remove one`);
      }
      given.set(title, { resource, object, placeOf, file });
    }
  }
  return [...given.values(), ...givenSecrets];
}

/** With `data` as the server would keep it, so that `diff` can tell whether pods would restart. */
function secretIn(
  { object, placeOf }: ManifestDocument,
  file: InputFile,
  defaultNamespace: string,
): InputObject<Secret> {
  const text = (field: string): string => {
    const value = member(object.metadata, field);
    return typeof value === 'string' ? value : '';
  };
  const metadata = { name: text('name'), namespace: text('namespace') || defaultNamespace };
  const encoded = (field: string, encoding: BufferEncoding): [string, string][] =>
    Object.entries(isRecord(object[field]) ? object[field] : {}).map(([key, value]) => [
      key,
      Buffer.from(typeof value === 'string' ? value : '', encoding).toString('base64'),
    ]);
  const data = Object.fromEntries([...encoded('data', 'base64'), ...encoded('stringData', 'utf8')]);
  return { resource: secrets, object: { metadata, data }, placeOf, file };
}

/** A ConfigMap's manifests, named so that a mistake in them leads back to the file. */
export function sourcesInFile({ object, placeOf, file }: InputObject<ConfigMap>): ManifestSource[] {
  const lines = decodeText(file.content).split('\n');
  const texts = Object.keys(object.data ?? {});
  const keys = [...texts, ...Object.keys(object.binaryData ?? {})].sort();
  return sourcesOf(object).map(({ name, content }, at) => {
    const key = keys[at] ?? '';
    const { line = 1 } = placeOf([texts.includes(key) ? 'data' : 'binaryData', key]);
    const isBlock = /: +\|[-+\d]*\s*$/.test(lines[line - 1] ?? '');
    // Only the lines of a literal block are also lines of the file.
    return isBlock && typeof content === 'string' && !content.startsWith('\uFEFF')
      ? { name: file.name, content: '\n'.repeat(line) + content }
      : { name: `${file.name}, line ${line}: ${name}`, content };
  });
}

function check(
  { resource, parse }: KnownKind,
  { object, placeOf }: ManifestDocument,
  defaultNamespace: string,
): KubeObject {
  const { status, ...written } = object;
  const parsed = parse({ object: written, placeOf });
  const { metadata } = checkDocument(commonMetadata, { object, placeOf });
  for (const field of Object.keys(omit(metadata, ['name', ...METADATA_FIELDS]))) {
    const meant = nearest(field, METADATA_FIELDS);
    const problem = `unknown field; did you mean "${meant}"?`;
    if (meant) throw new DocumentError(placeOf(['metadata', field]), problem);
  }
  const { labels, annotations, namespace = defaultNamespace } = metadata;
  const { name } = parsed.metadata;
  // What an export from a cluster has beyond these is the server's to set.
  const scope = resource.namespaced && { namespace };
  return { ...parsed, metadata: { name, ...scope, labels, annotations } };
}

function knownKindOf(
  { object, placeOf }: ManifestDocument,
  ownKinds: readonly KnownKind[],
): KnownKind | undefined {
  const { apiVersion, kind } = object;
  if (kind === 'ConfigMap') return configMapKind;
  if (apiVersion === 'v1' && nearest(kind.normalize('NFKC'), ['ConfigMap'])) {
    throw new DocumentError(
      placeOf(['kind']),
      `there is no kind ${kind}; did you mean "ConfigMap"?`,
    );
  }
  const groups = ownKinds.map(({ resource }) => resource.group);
  const [group = ''] = apiVersion.split('/');
  const known = ownKinds.find(({ resource }) => resource.kind === kind);
  if (known) {
    // Other projects have a Driver and an OperatorConfig too.
    const isOurs = !group.includes('.') || nearest(group, groups) !== undefined;
    return isOurs ? known : undefined;
  }
  if (!groups.includes(group)) return undefined;
  const names = ownKinds.map(({ resource }) => resource.kind);
  const meant = nearest(kind, names);
  const cure = meant ? `did you mean "${meant}"?` : `use one of ${names.join(', ')}`;
  throw new DocumentError(placeOf(['kind']), `there is no kind ${kind} in ${group}; ${cure}`);
}
