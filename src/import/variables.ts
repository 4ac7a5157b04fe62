import { cloneJson, member } from '../base/json.js';
import type { Manifest, ManifestDocument } from '../kube/yaml/documents.js';

/** Those of a workload's pods, if it has any. */
export function containersOf(object: Manifest): unknown[] {
  const pod = ['spec', 'template', 'spec'].reduce<unknown>(member, object);
  return [member(pod, 'initContainers'), member(pod, 'containers')].flat();
}

/**
 * Charts let a user override a variable by adding it again. kubelet takes the last, but server-side
 * apply refuses the pair. The first is dropped unless a variable in between reads it.
 */
export function withoutOverriddenVariables(document: ManifestDocument): ManifestDocument {
  const object = cloneJson(document.object);
  for (const container of containersOf(object)) {
    const variables = member(container, 'env');
    if (!Array.isArray(variables)) continue;
    const names = variables.map((variable) => member(variable, 'name'));
    const kept = variables.filter((_, at) => {
      const name = names[at];
      const next = names.indexOf(name, at + 1);
      if (next < 0 || typeof name !== 'string') return true;
      return JSON.stringify(variables.slice(at + 1, next + 1)).includes(`$(${name})`);
    });
    variables.splice(0, variables.length, ...(kept as unknown[]));
  }
  return { ...document, object };
}
