import type { PodSecurityContext } from 'kubernetes-types/core/v1.js';
import type { Pod } from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';
import { workloadOf } from '../../snapshot.js';
import { podStep } from '../steps.js';

/** The kinds whose pod template can be changed. */
const PATCHABLE = ['Deployment', 'StatefulSet', 'DaemonSet'];

/** A pod's own security context cannot be changed, so this goes to what made it. */
export function securityContextStep(
  pod: Pod,
  why: string,
  securityContext: PodSecurityContext,
): Step {
  const { kind = '', name = '', namespace = '' } = workloadOf(pod) ?? {};
  if (!PATCHABLE.includes(kind)) {
    const how = `create the pod again with the securityContext ${JSON.stringify(securityContext)}`;
    return podStep(pod, `${why}: ${how}`, 'get', '-o', 'yaml');
  }
  const patch = JSON.stringify({ spec: { template: { spec: { securityContext } } } });
  // A StatefulSet's rollout does not replace a pod that is not ready.
  const effect =
    kind === 'StatefulSet' ? `then delete pod ${pod.metadata.name}` : 'this replaces its pods';
  const target = `${kind.toLowerCase()}/${name}`;
  return step(`${why}; ${effect}`, 'kubectl', 'patch', target, '-n', namespace, '-p', patch);
}
