/**
 * The kinds whose defaults are known. In any other, what the API server or a CRD has filled in
 * cannot be told from a setting.
 */
export const comparableKinds: ReadonlySet<string> = new Set([
  ...['DaemonSet', 'Deployment', 'StatefulSet', 'PodDisruptionBudget', 'Service', 'ConfigMap'],
  ...['ServiceAccount', 'Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding'],
  ...['CSIDriver', 'StorageClass', 'VolumeSnapshotClass', 'ServiceMonitor'],
]);

/** By a field's name: the values that it has, in effect, where nobody has set it. */
const defaults: Readonly<Record<string, readonly unknown[]>> = {
  // Workloads
  maxSurge: ['25%', 0],
  maxUnavailable: ['25%', 1],
  minReadySeconds: [0],
  partition: [0],
  podManagementPolicy: ['OrderedReady'],
  progressDeadlineSeconds: [600],
  revisionHistoryLimit: [10],
  type: ['RollingUpdate', 'ClusterIP'],
  volumeMode: ['Filesystem'],
  whenDeleted: ['Retain'],
  whenScaled: ['Retain'],
  // Pods
  apiVersion: ['v1'],
  automountServiceAccountToken: [true],
  defaultMode: [0o644],
  divisor: ['0'],
  dnsPolicy: ['ClusterFirst'],
  enableServiceLinks: [true],
  expirationSeconds: [3600],
  failureThreshold: [3],
  mountPropagation: ['None'],
  operator: ['Equal'],
  path: ['/'],
  periodSeconds: [10],
  protocol: ['TCP'],
  restartPolicy: ['Always'],
  runAsNonRoot: [false],
  schedulerName: ['default-scheduler'],
  scheme: ['HTTP'],
  successThreshold: [1],
  terminationGracePeriodSeconds: [30],
  terminationMessagePath: ['/dev/termination-log'],
  terminationMessagePolicy: ['File'],
  timeoutSeconds: [1],
  // Services, bindings and monitors
  action: ['replace'],
  allocateLoadBalancerNodePorts: [true],
  apiGroup: ['rbac.authorization.k8s.io'],
  externalTrafficPolicy: ['Cluster'],
  internalTrafficPolicy: ['Cluster'],
  sessionAffinity: ['None'],
  // Storage
  attachRequired: [true],
  fsGroupPolicy: ['ReadWriteOnceWithFSType'],
  podInfoOnMount: [false],
  preventPodSchedulingIfMissing: [false],
  reclaimPolicy: ['Delete'],
  requiresRepublish: [false],
  seLinuxMount: [false],
  storageCapacity: [false],
  volumeBindingMode: ['Immediate'],
};

/** Whether this field of `parent` says nothing that its absence would not. */
export function isDefault(name: string, parent: Readonly<Record<string, unknown>>): boolean {
  const value = parent[name];
  switch (name) {
    // The server fills this former name in beside `serviceAccountName`.
    case 'serviceAccount':
      return value === parent.serviceAccountName;
    case 'targetPort':
      return value === parent.port;
    case 'volumeLifecycleModes':
      return String(value) === 'Persistent';
    case 'imagePullPolicy':
      return (
        value === (/(:latest|(^|\/)[^:/]*)$/.test(String(parent.image)) ? 'Always' : 'IfNotPresent')
      );
    // The cluster chooses it, and it stays.
    case 'nodePort':
      return true;
    default:
      return Object.hasOwn(defaults, name) && defaults[name]?.includes(value) === true;
  }
}
