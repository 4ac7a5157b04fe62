import { cloneJson, isRecord, member } from '../base/json.js';
import type { Manifest, ManifestDocument } from '../kube/yaml/documents.js';
import { containersOf } from './variables.js';

/** What Helm writes into a chart when it is given no namespace. */
const UNSET = 'default';
/** The CSI sidecars keep their Lease beside their Role. */
const LEASE_FLAG = '--leader-election-namespace';
/** In JSON: as a field's, a flag's or a variable's value, in a host name, or before an object's name. */
const MENTION = new RegExp(
  String.raw`(namespaces?|matchNames|_ns)\W+(value\W+)?${UNSET}\b|\.${UNSET}\b|[":=]${UNSET}[/:]`,
  'i',
);

/**
 * The output of `helm template` without `-n`, as it would be with it. `undefined` if Helm was given a
 * namespace, or if the chart also writes it where only the chart can change it, as in a host name.
 */
export function movedToNamespace(
  documents: readonly ManifestDocument[],
  namespace: string,
): ManifestDocument[] | undefined {
  const copies = documents.map((it) => ({ ...it, object: cloneJson(it.object) }));
  const objects = copies.map(({ object }) => object);
  const accounts = objects
    .filter(({ kind }) => kind === 'ServiceAccount')
    .map(({ metadata }) => member(metadata, 'name'));
  const subjects = objects
    .flatMap((object) => [member(object, 'subjects')].flat())
    .filter((subject) => accounts.includes(member(subject, 'name')));
  const workloads = objects.filter((object) => containersOf(object).some(Boolean));
  const homes = [...workloads.map(({ metadata }) => metadata), ...subjects]
    .map((it) => member(it, 'namespace'))
    .filter(Boolean);
  if (namespace === UNSET || homes.length === 0 || homes.some((it) => it !== UNSET))
    return undefined;

  for (const place of [...objects.map(({ metadata }) => metadata), ...subjects])
    if (isRecord(place) && place.namespace === UNSET) place.namespace = namespace;
  for (const args of objects.flatMap(containersOf).map((it) => member(it, 'args'))) {
    const at = Array.isArray(args) ? args.indexOf(`${LEASE_FLAG}=${UNSET}`) : -1;
    if (at >= 0) (args as unknown[])[at] = `${LEASE_FLAG}=${namespace}`;
  }
  return objects.some(mentionsUnset) ? undefined : copies;
}

/** A CRD's descriptions mention anything. Only its conversion webhook can name a namespace. */
function mentionsUnset(object: Manifest): boolean {
  const isCrd = object.kind === 'CustomResourceDefinition';
  const part = isCrd ? [object.metadata, member(member(object, 'spec'), 'conversion')] : object;
  const encoded = object.kind === 'Secret' ? Object.values(member(object, 'data') ?? {}) : [];
  const decoded = encoded.map((it) => Buffer.from(String(it), 'base64').toString());
  return MENTION.test(JSON.stringify([part, decoded]));
}
