import { defineResource } from '../../src/kube/resource.js';

const text = { type: 'string' };
const integer = { type: 'integer' };
const object = (properties) => ({ type: 'object', properties });
const listOf = (properties) => ({ type: 'array', items: object(properties) });

/** An operator's kind whose CRD keeps only the status fields that library-go's do. */
export function operatorKind(kind, options = {}) {
  const { group = 'test.stowage.dev', namespaced = true, hasStatus = true } = options;
  const [version, plural] = ['v1', `${kind.toLowerCase()}s`];
  const status = object({
    observedGeneration: integer,
    version: text,
    readyReplicas: integer,
    conditions: listOf({
      type: text,
      status: text,
      reason: text,
      message: text,
      lastTransitionTime: text,
    }),
    generations: listOf({
      group: text,
      resource: text,
      namespace: text,
      name: text,
      lastGeneration: integer,
      hash: text,
    }),
  });
  const spec = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const served = {
    name: version,
    served: true,
    storage: true,
    subresources: hasStatus ? { status: {} } : {},
    schema: { openAPIV3Schema: object({ spec, status }) },
  };
  return {
    resource: defineResource({ group, version, kind, plural, namespaced }),
    crd: {
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        names: { kind, plural },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [served],
      },
    },
  };
}
