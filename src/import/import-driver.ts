import { UserError } from '../base/errors.js';
import { isRecord, member } from '../base/json.js';
import { unfilledArguments, unprovidedRoles } from '../drivers/manifests/concerns.js';
import { isWorkload, kindOf } from '../drivers/manifests/kinds.js';
import { fillPlaceholders } from '../drivers/manifests/placeholders.js';
import {
  placeholderValues,
  renderDocuments,
  type ManifestSource,
  type RenderedDocument,
} from '../drivers/manifests/render.js';
import { storageDrivers } from '../drivers/resources.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { readDocuments, type Manifest, type ManifestDocument } from '../kube/yaml/documents.js';
import { DocumentError, fileLimits } from '../kube/yaml/errors.js';
import { Mistakes } from '../kube/yaml/mistakes.js';
import { pack } from './pack.js';
import { movedToNamespace } from './release-namespace.js';
import { isSecret, sortDocuments, type SortedDocuments } from './sort-documents.js';
import { isFromHelm, judgeTemplates } from './templates.js';
import { withoutOverriddenVariables } from './variables.js';

export interface ImportRequest {
  /** The CSI driver's, which the StorageDriver takes. */
  readonly name: string;
  readonly sources: readonly ManifestSource[];
  /** Stowage's own. */
  readonly namespace: string;
  readonly driverNamespace: string;
  readonly adopt?: boolean | undefined;
  readonly createNamespace?: boolean | undefined;
  readonly passThrough?: readonly string[] | undefined;
  readonly values?: Readonly<Record<string, string>> | undefined;
}

export interface Imported {
  /** In the order in which to apply them. The StorageDriver is last, so that it finds all the rest. */
  readonly objects: KubeObject[];
  readonly notes: string[];
}

/**
 * Turns a driver's manifests into a StorageDriver, its ConfigMaps and its Secrets. Pure.
 * @throws UserError naming every mistake.
 */
export function importDriver(request: ImportRequest): Imported {
  const { name, namespace, driverNamespace, adopt, values } = request;
  const mistakes = new Mistakes();
  const written = mistakes.map(request.sources, read).flat();
  const sorted = sortDocuments(written, request.passThrough ?? [], mistakes);

  // What could not be read may hold the placeholders.
  if (written.length === 0) mistakes.throwIfAny();
  const { kept, separate, notes } = inDriverNamespace(sorted, request);
  const objects = kept.map((document) => withoutOverriddenVariables(document).object);
  const { isTemplate: placeholders, needed } = judgeTemplates(
    request.sources,
    [...objects, ...separate.map(({ object }) => object)],
    values,
  );
  const known = placeholderValues({ spec: { values } }, driverNamespace);
  const unset = needed.filter((each) => !known.has(each));
  // These may come from Stowage's environment, or from a later edit of the spec.
  const standIns = Object.fromEntries(unset.map((each) => [each, each.toLowerCase()]));
  const spec = { namespace: driverNamespace, values: { ...standIns, ...values } };
  const input = { spec, namespace, isLiteral: !placeholders };
  const { documents } = renderDocuments(kept, input, mistakes);
  const filled = placeholders ? fillPlaceholders(separate, known, { mistakes }) : separate;
  const own = mistakes.map(filled, (document) => placed(document, driverNamespace));
  mistakes.throwIfAny();
  if (documents.length === 0) {
    throw new UserError(
      'the input holds no objects of a driver; check that the command which made it succeeded',
    );
  }

  const secrets = own
    .filter(isSecret)
    .map(({ metadata }) => ({ namespace: metadata.namespace ?? '', name: metadata.name }))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const configMaps = pack(objects, { driver: name, namespace, placeholders, secrets });
  const driver = {
    apiVersion: storageDrivers.apiVersion,
    kind: storageDrivers.kind,
    metadata: { name },
    spec: {
      manifests: { configMap: configMaps[0]?.metadata.name },
      namespace: driverNamespace,
      ...(values && { values }),
      ...(adopt && { adopt }),
    },
  };
  const namespaces = namespacesFor(own, documents, request);
  if (placeholders) {
    const cure = `; give --value NAME=VALUE for ${unset.join(', ')}, unless Stowage’s environment has them`;
    notes.push(
      `these manifests are templates, so Stowage fills each \${...} that has a value${unset.length > 0 ? cure : ''}`,
    );
  } else if (needed.length > 0) {
    notes.push(
      `${needed.map((each) => `\${${each}}`).join(', ')} stays text in a name, a namespace or an image; set it in the chart`,
    );
  }
  notes.push(
    ...mismatches(documents, request),
    ...strandedAccounts(documents),
    ...awaitedNamespaces(own, namespaces, request),
    ...unprovidedRoles(documents),
    ...unfilledArguments(documents, !placeholders),
  );
  return { objects: [...namespaces, ...own, ...configMaps, driver], notes };
}

/** A release that is adopted stays where it is. */
function inDriverNamespace(sorted: SortedDocuments, request: ImportRequest): SortedDocuments {
  const { kept, separate, notes } = sorted;
  const { sources, driverNamespace, adopt } = request;
  const moved =
    !adopt &&
    sources.every(isFromHelm) &&
    movedToNamespace([...kept, ...separate], driverNamespace);
  if (!moved) return sorted;
  const note = `Helm was given no namespace, so its objects are moved from default to ${driverNamespace}`;
  return {
    kept: moved.slice(0, kept.length),
    separate: moved.slice(kept.length),
    notes: [...notes, note],
  };
}

function read({ name, content }: ManifestSource): ManifestDocument[] {
  const bytes = Buffer.from(content);
  // Helm prints these before a chart that it has pulled from a registry.
  const [pulled = ''] = /^Pulled: .*\nDigest: .*\n/.exec(bytes.toString('latin1', 0, 1024)) ?? [];
  const blanked = Buffer.concat([Buffer.from(pulled && '\n\n'), bytes.subarray(pulled.length)]);
  return readDocuments(blanked, name, fileLimits);
}

/** kubectl would put it into the context's namespace. It ignores one on a kind that has none. */
function placed({ object, placeOf }: ManifestDocument, fallback: string): Manifest & KubeObject {
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const { name, namespace } = metadata;
  if (typeof name !== 'string' || !name) {
    throw new DocumentError(placeOf(['metadata', 'name']), 'is required, as text');
  }
  const home = typeof namespace === 'string' && namespace ? namespace : fallback;
  return { ...object, metadata: { ...metadata, name, namespace: home } };
}

/**
 * The manifests' own namespaces, where kubectl needs them before Stowage has made them. No other is
 * printed unasked: applying a bare one would strip the labels that an earlier `kubectl apply` gave it.
 */
function namespacesFor(
  own: readonly KubeObject[],
  documents: readonly RenderedDocument[],
  { driverNamespace, createNamespace }: ImportRequest,
): KubeObject[] {
  const inUse = new Set(own.map(({ metadata }) => metadata.namespace));
  const declared = documents.map(({ object }) => object).filter((it) => it.kind === 'Namespace');
  const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: driverNamespace } };
  const isDeclared = declared.some(({ metadata }) => metadata.name === driverNamespace);
  return [
    ...(createNamespace && !isDeclared ? [bare] : []),
    ...declared.filter(({ metadata }) => inUse.has(metadata.name)),
  ];
}

function awaitedNamespaces(
  own: readonly KubeObject[],
  printed: readonly KubeObject[],
  { namespace, driverNamespace, adopt }: ImportRequest,
): string[] {
  const present = ['default', 'kube-system', namespace, ...printed.map((it) => it.metadata.name)];
  const first = own.find(({ metadata }) => !present.includes(metadata.namespace ?? ''));
  if (!first || adopt) return [];
  const cure = first.metadata.namespace === driverNamespace ? ', or add --create-namespace' : '';
  return [
    `${first.kind} ${keyOf(first)} needs its namespace; create that first if it is new${cure}`,
  ];
}

/** Signs that the command's arguments and the manifests mean different things. */
function mismatches(documents: readonly RenderedDocument[], request: ImportRequest): string[] {
  const { name, driverNamespace } = request;
  const notes: string[] = [];
  const drivers = documents.filter(({ object }) => object.kind === 'CSIDriver');
  const names = drivers.map(({ object }) => object.metadata.name);
  if (names.length > 0 && !names.includes(name)) {
    notes.push(`the manifests call their driver ${names.join(' and ')}, and not ${name}`);
  }
  const workloads = documents.filter((document) => isWorkload(kindOf(document)));
  const homes = [...new Set(workloads.map(({ object }) => object.metadata.namespace))];
  if (homes.length > 0 && !homes.includes(driverNamespace)) {
    notes.push(
      `the manifests name the namespace ${homes.join(' and ')}, so the driver runs there and not in ${driverNamespace}; to change that, give helm template -n ${driverNamespace}`,
    );
  }
  return notes;
}

/** Many charts name the release's namespace only in their bindings, which then miss the accounts. */
function strandedAccounts(documents: readonly RenderedDocument[]): string[] {
  const objects = documents.map(({ object }) => object);
  const subjects = objects
    .flatMap((object) => [member(object, 'subjects')].flat())
    .filter((subject) => member(subject, 'kind') === 'ServiceAccount');
  for (const { metadata } of objects.filter(({ kind }) => kind === 'ServiceAccount')) {
    const homes = subjects
      .filter((subject) => member(subject, 'name') === metadata.name)
      .map((subject) => member(subject, 'namespace') ?? metadata.namespace);
    const [home] = homes;
    if (typeof home !== 'string' || !home || homes.includes(metadata.namespace)) continue;
    return [
      `ServiceAccount ${keyOf(metadata)} gets no rights, since the bindings name it in ${home}; give helm -n and --driver-namespace the same namespace`,
    ];
  }
  return [];
}
