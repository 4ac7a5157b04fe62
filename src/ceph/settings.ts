import { UserError } from '../base/errors.js';
import type { ObjectRef } from '../kube/object.js';

/** Where the Ceph controllers look, and how they name accounts. */
export interface CephSettings {
  /** Holds the OperatorConfig and its image set. It is always watched. */
  readonly operatorNamespace: string;
  /** Further namespaces to watch. */
  readonly watchNamespaces?: readonly string[] | undefined;
  /** Default: `ceph-csi-operator-config`. */
  readonly operatorConfigName?: string | undefined;
  /** Goes before the default accounts' names. Unset differs from empty: it may have been forgotten. */
  readonly serviceAccountPrefix?: string | undefined;
}

export const DEFAULT_CONFIG_NAME = 'ceph-csi-operator-config';

/** ceph-csi-operator's Lease, so that the two never work at once. */
export const CEPH_LEASE = '0a62cc8a.ceph.io';

/** Reads ceph-csi-operator's variables. */
export function cephSettingsFrom(
  environment: Readonly<Record<string, string | undefined>>,
  defaultNamespace?: string,
): CephSettings {
  const operatorNamespace = environment.OPERATOR_NAMESPACE || defaultNamespace;
  if (!operatorNamespace) {
    throw new UserError(
      "OPERATOR_NAMESPACE is not set; set it to the namespace of the operator's pod",
    );
  }
  if (environment.OPERATOR_CONFIG_NAME === '') {
    throw new UserError(
      `OPERATOR_CONFIG_NAME is empty; name an OperatorConfig, or unset it for ${DEFAULT_CONFIG_NAME}`,
    );
  }
  return {
    operatorNamespace,
    watchNamespaces: environment.WATCH_NAMESPACE?.split(',')
      .map((name) => name.trim())
      .filter(Boolean),
    operatorConfigName: environment.OPERATOR_CONFIG_NAME,
    serviceAccountPrefix: environment.CSI_SERVICE_ACCOUNT_PREFIX,
  };
}

/** The one OperatorConfig that counts. */
export function configRefOf(settings: CephSettings): ObjectRef {
  const { operatorNamespace, operatorConfigName = DEFAULT_CONFIG_NAME } = settings;
  return { namespace: operatorNamespace, name: operatorConfigName };
}

export function namespacesOf({ operatorNamespace, watchNamespaces = [] }: CephSettings): string[] {
  return [...new Set([operatorNamespace, ...watchNamespaces])];
}

/** The namespace of an object that a caller names. Default: the operator's. */
export function watchedNamespaceOf(ref: ObjectRef, settings: CephSettings): string {
  const namespace = ref.namespace ?? settings.operatorNamespace;
  if (namespacesOf(settings).includes(namespace)) return namespace;
  throw new UserError(`the namespace "${namespace}" is not watched; add it to watchNamespaces`);
}
