import { isRecord, omit } from '../../base/json.js';
import { checkConfigMapSize } from '../../kube/config-map-size.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { Mistakes } from '../../kube/yaml/mistakes.js';
import { readDocuments, type Manifest, type ManifestDocument } from '../../kube/yaml/documents.js';
import type { KubeObject } from '../../kube/object.js';
import { kindOf } from './kinds.js';
import { fillPlaceholders, type PlaceholderValues } from './placeholders.js';
import type { StorageDriverSpec } from '../storage-driver.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The text of one file, or of one key of a ConfigMap. */
export interface ManifestSource {
  /** What errors call it. */
  readonly name: string;
  readonly content: string | Uint8Array;
}

export interface RenderInput {
  readonly spec: Omit<StorageDriverSpec, 'manifests'>;
  readonly sources: readonly ManifestSource[];
  /** Stowage's own namespace, which is the driver's unless the spec names another. */
  readonly namespace: string;
  /** Only the image variables are read. */
  readonly environment?: Environment;
}

export type RenderedDocument = ManifestDocument<Manifest & KubeObject>;

const imageVariables = [
  'DRIVER_IMAGE',
  'NODE_DRIVER_REGISTRAR_IMAGE',
  'LIVENESS_PROBE_IMAGE',
  'PROVISIONER_IMAGE',
  'ATTACHER_IMAGE',
  'RESIZER_IMAGE',
  'SNAPSHOTTER_IMAGE',
  'KUBE_RBAC_PROXY_IMAGE',
  'TOOLS_IMAGE',
];

/** What a container's `--v` is at each `logLevel`. */
export const verbosity = { Normal: '2', Debug: '4', Trace: '6', TraceAll: '8' };

/**
 * The objects that a driver's manifests describe, with placeholders and namespaces filled in.
 * Pure: the same input gives the same bytes.
 *
 * @throws DocumentError naming the source, line and field of each mistake.
 *
 * @example
 * ```ts
 * import { readFileSync } from 'node:fs';
 * import { renderDriver } from 'stowage/drivers';
 *
 * const documents = renderDriver({
 *   sources: [{ name: 'node.yaml', content: readFileSync('node.yaml') }],
 *   namespace: 'kube-system',
 *   spec: { logLevel: 'Debug', values: { DRIVER_IMAGE: 'registry.example.com/disk:1.2' } },
 * });
 * console.log(documents.map(({ object }) => object));
 * ```
 */
export function renderDriver(input: RenderInput): RenderedDocument[] {
  return renderSources(input).documents;
}

interface RenderOptions extends Omit<RenderInput, 'sources'> {
  /** Whether `${NAME}` is text like any other. */
  readonly isLiteral?: boolean;
  /** What an error calls the place where values are set. */
  readonly valuesField?: string;
}

interface Rendered {
  readonly documents: RenderedDocument[];
  /** The placeholders that were met. */
  readonly usedNames: ReadonlySet<string>;
}

/** Like `renderDriver`, and also names the sources that hold no object. */
export function renderSources(
  input: RenderInput & RenderOptions,
): Rendered & { emptySources: string[] } {
  const mistakes = new Mistakes();
  const emptySources: string[] = [];
  const written = mistakes.map(input.sources, ({ name, content }) => {
    const documents = readDocuments(content, name);
    if (documents.length === 0) emptySources.push(name);
    return documents;
  });
  const rendered = renderDocuments(written.flat(), input, mistakes);
  mistakes.throwIfAny();
  return { ...rendered, emptySources };
}

/** A document with a mistake is left out. */
export function renderDocuments(
  written: readonly ManifestDocument[],
  options: RenderOptions,
  mistakes: Mistakes,
): Rendered {
  const { isLiteral, valuesField } = options;
  const namespace = options.spec.namespace ?? options.namespace;
  const usedNames = new Set<string>();
  const values = placeholderValues(options, namespace);
  const filled = isLiteral
    ? written
    : fillPlaceholders(written, values, { usedNames, valuesField, mistakes });
  const documents = mistakes.map(filled, (document) => withIdentity(document, namespace));
  refuseDuplicates(documents, mistakes);
  return { documents, usedNames };
}

/** A ConfigMap's values in the order of their keys. kubectl puts UTF-16 files in `binaryData`. */
export function sourcesOf(configMap: {
  readonly metadata: { readonly name: string };
  readonly data?: Readonly<Record<string, string>>;
  readonly binaryData?: Readonly<Record<string, string>>;
}): ManifestSource[] {
  const binary = Object.entries(configMap.binaryData ?? {}).map(
    ([key, encoded]) => [key, Buffer.from(encoded, 'base64')] as const,
  );
  return [...Object.entries(configMap.data ?? {}), ...binary]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, content]) => ({
      name: `ConfigMap ${configMap.metadata.name}, key ${key}`,
      content,
    }));
}

/** @param namespace The driver's. */
export function placeholderValues(
  { spec, environment = {} }: Pick<RenderInput, 'spec' | 'environment'>,
  namespace: string,
): PlaceholderValues {
  const values = new Map([
    ['NAMESPACE', namespace],
    ['NODE_NAMESPACE', namespace],
    ['LOG_LEVEL', verbosity[spec.logLevel ?? 'Normal']],
    ['LEADER_ELECTION_LEASE_DURATION', '137s'],
    ['LEADER_ELECTION_RENEW_DEADLINE', '107s'],
    ['LEADER_ELECTION_RETRY_PERIOD', '26s'],
  ]);
  for (const name of imageVariables) {
    const image = environment[name];
    if (image) values.set(name, image);
  }
  return new Map([...values, ...Object.entries(spec.values ?? {})]);
}

function withIdentity({ object, placeOf }: ManifestDocument, namespace: string): RenderedDocument {
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const { name } = metadata;
  if (typeof name !== 'string' || !name) {
    throw new DocumentError(placeOf(['metadata', 'name']), 'is required, as text');
  }
  const { namespaced } = kindOf({ object, placeOf }).resource;
  const written = metadata.namespace ?? '';
  if (typeof written !== 'string') {
    throw new DocumentError(placeOf(['metadata', 'namespace']), 'must be text; put it in quotes');
  }
  for (const [field, text] of Object.entries({ name, namespace: written })) {
    if (/^\.\.?$|[/%]/.test(text)) {
      throw new DocumentError(
        placeOf(['metadata', field]),
        'cannot be "." or "..", or hold "/" or "%"; choose another',
      );
    }
  }
  for (const field of ['labels', 'annotations']) {
    if (!isRecord(metadata[field] ?? {}))
      throw new DocumentError(placeOf(['metadata', field]), 'must be a map');
  }
  if (object.kind === 'ConfigMap') checkConfigMapSize({ object, placeOf }, 'split it');
  // Charts often give a namespace to kinds that have none, and the server ignores it.
  const scope = namespaced ? { namespace: written || namespace } : {};
  const identified = { ...omit(metadata, ['namespace']), name, ...scope };
  return { object: { ...object, metadata: identified }, placeOf };
}

/** Two versions of one object would overwrite each other for ever. */
function refuseDuplicates(documents: readonly RenderedDocument[], mistakes: Mistakes): void {
  const seen = new Map<string, RenderedDocument>();
  for (const document of documents) {
    const { apiVersion, kind, metadata } = document.object;
    const id = JSON.stringify([
      apiVersion.replace(/[^/]*$/, ''),
      kind,
      metadata.namespace,
      metadata.name,
    ]);
    const first = seen.get(id)?.placeOf();
    if (first) {
      const problem = `${kind} ${metadata.name} is already defined at ${first.source}, line ${first.line ?? 1}; remove one`;
      mistakes.add(new DocumentError(document.placeOf(), problem));
    }
    seen.set(id, document);
  }
}
