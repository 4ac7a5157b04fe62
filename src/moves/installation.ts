import { UserError } from '../base/errors.js';
import {
  NAME,
  SELECTOR,
  type FeatureInstallation,
  type InstallOptions,
} from '../install/options.js';
import type { KubeObject } from '../kube/object.js';
import { allow } from '../kube/rbac.js';
import { moveLeaseRules, MOVES_LEASE } from './election.js';
import { renderHoldPolicy } from './hold-policy.js';
import { renderLimitPolicy } from './limit-policy.js';
import { volumeMoves } from './resources.js';

/** A hold that vanished during a switch would let a StatefulSet start on an empty volume. */
export const lastingMoveObjects: readonly KubeObject[] = renderHoldPolicy({});

/** For a namespace's users, once an administrator binds or aggregates it. It leaves out the status. */
const editorRole = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: `${NAME}-move-editor`, labels: SELECTOR },
  rules: [
    allow(
      volumeMoves.group,
      [volumeMoves.plural],
      ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
    ),
  ],
};

export function removableMoveObjects(namespace: string): KubeObject[] {
  return [...renderLimitPolicy(`system:serviceaccount:${namespace}:${NAME}`, SELECTOR), editorRole];
}

export function movesInstallation(options: InstallOptions): FeatureInstallation {
  if (!options.admissionPolicies) {
    throw new UserError(
      'moves hold a workload off with an admission policy, so they need Kubernetes 1.30; drop --no-admission-policies, or take moves out of --controllers',
    );
  }
  return {
    lasting: lastingMoveObjects,
    removable: removableMoveObjects(options.namespace),
    grants: [
      { name: `${NAME}-moves-lease`, rules: moveLeaseRules, namespace: MOVES_LEASE.namespace },
    ],
    runFlags: [`--mover-image=${options.moves.image ?? moverImageBeside(options.image)}`],
  };
}

/** The operator's image, with `-mover` after its name. */
function moverImageBeside(image: string): string {
  if (image.includes('@')) {
    throw new UserError(
      'the mover’s image does not follow from an --image with a digest; give --mover-image',
    );
  }
  return image.replace(/(:[^/]*)?$/, '-mover$1');
}
