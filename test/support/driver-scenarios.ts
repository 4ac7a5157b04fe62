// What can happen to a driver between two passes: an edit of its manifests, and of the cluster.
import fc from 'fast-check';

export const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';

const workload = (kind) => (variant) => {
  const labels = { app: `${kind}-${variant === 'immutable' ? 'b' : 'a'}` };
  const containers = [{ name: 'driver', image: variant === 'changed' ? 'disk:2' : 'disk:1' }];
  return {
    apiVersion: 'apps/v1',
    kind,
    spec: {
      minReadySeconds: variant === 'invalid' ? -1 : 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  };
};
const storageClass = (variant) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  provisioner: 'disk.example.com',
  allowVolumeExpansion: variant === 'changed',
  parameters: { type: variant === 'immutable' ? 'b' : 'a' },
  ...(variant === 'invalid' && { reclaimPolicy: 'Never' }),
});
const workloadDrift = { spec: { template: { spec: { nodeSelector: { by: 'hand' } } } } };
const classDrift = { mountOptions: ['by-hand'] };

/**
 * The places in a driver's manifests. `body` gives the variants `base`, `changed`, `immutable` (for
 * a kind that has such a field) and `invalid`. `drift` is an administrator's patch.
 */
export const slots = {
  account: {
    body: (variant) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      automountServiceAccountToken: variant === 'invalid' ? 'maybe' : variant === 'changed',
    }),
    drift: { metadata: { labels: { by: 'hand' } } },
  },
  settings: {
    body: (variant) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      data: { [variant === 'invalid' ? 'not a key' : 'key']: variant },
    }),
    drift: { data: { by: 'hand' } },
  },
  binding: {
    body: (variant) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      subjects: [{ kind: 'ServiceAccount', name: variant === 'changed' ? 'b' : 'a' }],
      roleRef: {
        apiGroup: 'rbac.authorization.k8s.io',
        kind: variant === 'invalid' ? 'Rule' : 'Role',
        name: variant === 'immutable' ? 'b' : 'a',
      },
    }),
    drift: { subjects: [{ kind: 'ServiceAccount', name: 'by-hand' }] },
  },
  csi: {
    body: (variant) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'CSIDriver',
      spec: {
        storageCapacity: variant === 'changed',
        attachRequired: variant !== 'immutable',
        ...(variant === 'invalid' && { volumeLifecycleModes: ['Never'] }),
      },
    }),
    drift: { spec: { requiresRepublish: true } },
  },
  service: {
    body: (variant) => ({
      apiVersion: 'v1',
      kind: 'Service',
      spec: {
        clusterIP: 'None',
        selector: { app: 'Deployment-a' },
        ports: [{ port: { changed: 81, invalid: 70_000 }[variant] ?? 80 }],
      },
    }),
    drift: { spec: { publishNotReadyAddresses: true } },
  },
  budget: {
    body: (variant) => ({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      spec: {
        selector: { matchLabels: { app: 'Deployment-a' } },
        maxUnavailable: { changed: 2, invalid: -1 }[variant] ?? 1,
      },
    }),
    drift: { spec: { maxUnavailable: 7 } },
  },
  node: { body: workload('DaemonSet'), drift: workloadDrift },
  controller: { body: workload('Deployment'), drift: workloadDrift },
  fast: { body: storageClass, drift: classDrift },
  slow: { body: storageClass, drift: classDrift },
};

/** The first value is the usual one. */
const mostly = (weight, usual, ...others) =>
  fc.noBias(fc.constantFrom(...Array(weight).fill(usual), ...others));

const slot = fc.record({
  isInstalled: mostly(5, true, false),
  isRenamed: mostly(3, false, true),
  variant: mostly(2, 'base', 'changed', 'immutable', 'immutable', 'invalid', 'dropped'),
  live: mostly(
    5,
    'untouched',
    'drifted',
    'drifted',
    'deleted',
    'unlabelled',
    'foreign',
    'foreign',
    'controlled',
  ),
  hasFinalizer: mostly(3, false, true),
  asksForDefault: mostly(1, false, true),
});

export const scenarios = fc.record({
  objects: fc.record(
    Object.fromEntries(
      Object.keys(slots).map((name) => [name, fc.noBias(fc.option(slot, { freq: 3 }))]),
    ),
  ),
  spec: fc.record({
    adopt: mostly(1, false, true),
    managementState: mostly(8, 'Managed', 'Removed', 'Removed', 'Unmanaged'),
    storageClassState: mostly(6, 'Managed', 'Removed', 'Unmanaged'),
  }),
  movesToMissingNamespace: mostly(11, false, true),
  isInUse: mostly(1, false, true),
  isForced: mostly(4, false, true),
  hasOtherDefault: mostly(3, false, true),
  hasEmptyKey: mostly(11, false, true),
});
