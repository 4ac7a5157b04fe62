import { jsonEqual, member } from '../../base/json.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeObject } from '../../kube/object.js';

const binding = { 'roleRef.kind': '', 'roleRef.name': '' };

/** The only kinds that are ever re-created: their immutable fields, with the server's defaults. */
const immutableFields: Readonly<Record<string, Readonly<Record<string, unknown>>>> = {
  StorageClass: {
    provisioner: '',
    parameters: {},
    reclaimPolicy: 'Delete',
    volumeBindingMode: 'Immediate',
  },
  CSIDriver: {
    'spec.attachRequired': true,
    'spec.volumeLifecycleModes': ['Persistent'],
    // These two can be changed from Kubernetes 1.29 on.
    'spec.podInfoOnMount': false,
    'spec.fsGroupPolicy': 'ReadWriteOnceWithFSType',
  },
  RoleBinding: binding,
  ClusterRoleBinding: binding,
};

/** Whether the server refused a change as immutable, and such a field really differs. */
export function needsRecreation(refusal: unknown, desired: KubeObject, live: KubeObject): boolean {
  if (!(refusal instanceof ApiError) || refusal.code !== 422) return false;
  if (!/immutable|updates to \w+ are forbidden|cannot change roleRef/.test(refusal.message))
    return false;
  return Object.entries(immutableFields[desired.kind ?? ''] ?? {}).some(([path, fallback]) => {
    const valueIn = (object: KubeObject): unknown => {
      const value = path.split('.').reduce<unknown>(member, object);
      return jsonEqual(value, []) ? fallback : (value ?? fallback);
    };
    return !jsonEqual(valueIn(desired), valueIn(live));
  });
}
