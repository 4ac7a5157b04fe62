import type { ObjectMeta } from '../kube/object.js';

// Names and labels are those of the upstream chart and the EKS add-on, so that `adopt` finds their
// objects, and IAM roles that trust the controller's account keep working.

export const DRIVER_NAME = 'ebs.csi.aws.com';
export const DEFAULT_NAMESPACE = 'kube-system';

export const CONTROLLER = 'ebs-csi-controller';
export const CONTROLLER_ACCOUNT = 'ebs-csi-controller-sa';
export const NODE = 'ebs-csi-node';
export const NODE_ACCOUNT = 'ebs-csi-node-sa';

export const ROLE_ANNOTATION = 'eks.amazonaws.com/role-arn';

/** Selects the nodes whose number decides the default replicas. */
export const COUNTED_NODES = 'kubernetes.io/os!=windows';

const commonLabels = { 'app.kubernetes.io/name': 'aws-ebs-csi-driver' };

export function metadataOf(name: string, namespace?: string): ObjectMeta {
  return { name, ...(namespace && { namespace }), labels: { ...commonLabels } };
}

export function podLabels(workload: string): Record<string, string> {
  return { app: workload, ...commonLabels };
}
