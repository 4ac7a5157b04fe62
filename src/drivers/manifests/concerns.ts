import { groupBy } from '../../base/groups.js';
import { isRecord, member } from '../../base/json.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Step } from '../sync/steps.js';
import { titleOfReference, type Reference } from '../workloads/references.js';
import { placeholdersIn } from './placeholders.js';
import type { RenderedDocument } from './render.js';

// What the API server accepts in a driver's manifests, and may yet keep the driver from working.

const at = (value: unknown, ...path: string[]): unknown => path.reduce(member, value);
const listAt = (value: unknown, ...path: string[]): unknown[] => {
  const list = at(value, ...path);
  return Array.isArray(list) ? list : [];
};

const SHELL = /(^|\/)((ba|da|a|z|k)?sh|powershell|pwsh)(\.exe)?$/;

/** Each `${NAME}` that a program would get as it is written. A shell fills its own. */
export function unfilledArguments(
  documents: readonly RenderedDocument[],
  isLiteral: boolean,
): string[] {
  const uses = documents.flatMap(({ object }) => {
    const pod = at(object, 'spec', 'template', 'spec');
    return [...listAt(pod, 'initContainers'), ...listAt(pod, 'containers')].flatMap((container) => {
      const words = [...listAt(container, 'command'), ...listAt(container, 'args')].map(String);
      if (words.some((word) => SHELL.test(word))) return [];
      const where = `container ${String(member(container, 'name'))} of ${object.kind} ${keyOf(object)}`;
      return words.flatMap(placeholdersIn).map((name) => ({ name, where }));
    });
  });
  return groupBy(uses, ({ name }) => name).map(([{ name, where }]) => {
    const cure = isLiteral ? `Kubernetes fills only $(${name})` : `set spec.values.${name}`;
    return `\${${name}} stays text in an argument, as in ${where}; ${cure}`;
  });
}

/** Every cluster has these. */
const BUILT_IN_ROLE =
  /^(cluster-admin|admin|edit|view|extension-apiserver-authentication-reader|system:(?!openshift).*)$/;

/** The roles that the bindings name, and that someone else must have made. */
export function outsideRoles(documents: readonly RenderedDocument[]): Reference[] {
  const provided = new Set(documents.map(({ object }) => `${object.kind} ${keyOf(object)}`));
  const roles = new Map<string, Reference>();
  for (const { object } of documents) {
    const [kind, name] = [at(object, 'roleRef', 'kind'), at(object, 'roleRef', 'name')];
    if ((kind !== 'ClusterRole' && kind !== 'Role') || typeof name !== 'string' || !name) continue;
    const namespace = kind === 'Role' ? object.metadata.namespace : '';
    if (namespace === undefined) continue;
    const title = `${kind} ${keyOf({ namespace, name })}`;
    if (!provided.has(title)) roles.set(title, { kind, namespace, name });
  }
  return [...roles.values()];
}

/** For when there is no cluster to ask. */
export function unprovidedRoles(documents: readonly RenderedDocument[]): string[] {
  const titles = outsideRoles(documents)
    .filter(({ name }) => !BUILT_IN_ROLE.test(name))
    .map(titleOfReference);
  if (titles.length === 0) return [];
  return [
    `bindings name what the manifests lack, so the cluster must have it: ${titles.join(', ')}`,
  ];
}

/** The CRDs that someone else installed, and that lack a version or a field of the manifests'. */
export function outdatedCrds(
  documents: readonly RenderedDocument[],
  steps: readonly Step[],
): string[] {
  const isCrd = ({ kind }: KubeObject): boolean => kind === 'CustomResourceDefinition';
  const wanted = new Map(
    documents.flatMap(({ object }) => (isCrd(object) ? [[object.metadata.name, object]] : [])),
  );
  return steps.flatMap((step) => {
    const { name } = step.object.metadata;
    const isShared = step.action === 'skip' && step.reason === 'Shared';
    if (!isShared || !isCrd({ ...step.object, kind: step.kind.resource.kind })) return [];
    const [lack] = lacksOf(step.object, wanted.get(name));
    return lack === undefined
      ? []
      : `CustomResourceDefinition ${name} seems older than the manifests', since it lacks ${lack}; Stowage did not create it and leaves it as it is, so update it yourself`;
  });
}

function* lacksOf(live: unknown, wanted: unknown): Generator<string> {
  const served = (crd: unknown): unknown[] =>
    listAt(crd, 'spec', 'versions').filter((version) => member(version, 'served'));
  const schemaOf = (version: unknown): unknown => at(version, 'schema', 'openAPIV3Schema');
  for (const version of served(wanted)) {
    const name = member(version, 'name');
    const present = served(live).find((each) => member(each, 'name') === name);
    if (present) yield* missingFields(schemaOf(present), schemaOf(version), []);
    else yield `the version ${String(name)}`;
  }
}

function* missingFields(live: unknown, wanted: unknown, path: string[]): Generator<string> {
  if (!isRecord(live) || !isRecord(wanted)) return;
  yield* missingFields(live.items, wanted.items, path);
  yield* missingFields(live.additionalProperties, wanted.additionalProperties, path);
  for (const [name, field] of Object.entries(
    isRecord(wanted.properties) ? wanted.properties : {},
  )) {
    const present = member(live.properties, name);
    // The server keeps these three whatever the schema says.
    if (path.length === 0 && ['apiVersion', 'kind', 'metadata'].includes(name)) continue;
    if (present) yield* missingFields(present, field, [...path, name]);
    else if (!live['x-kubernetes-preserve-unknown-fields'])
      yield `the field ${[...path, name].join('.')}`;
  }
}
