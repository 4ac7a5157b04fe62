import type { KubeObject } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { step, type Step } from '../../claim/finding.js';

/** kubectl on one object, in its namespace if it has one. */
export function objectStep(
  why: string,
  [verb, word]: readonly [verb: string, word: string],
  { metadata: { name, namespace } }: KubeObject,
  ...rest: string[]
): Step {
  return step(why, 'kubectl', verb, word, name, ...rest, ...(namespace ? ['-n', namespace] : []));
}

export function patchStep(why: string, word: string, object: KubeObject, spec: object): Step {
  return objectStep(why, ['patch', word], object, '--type=merge', '-p', JSON.stringify({ spec }));
}

export function eventsStep(word: string, object: KubeObject): Step {
  return objectStep('Read its Events', ['describe', word], object);
}

/** A kubectl command on the pod. */
export function podStep(pod: kinds.Pod, why: string, verb: string, ...flags: string[]): Step {
  const { name, namespace = '' } = pod.metadata;
  return step(why, 'kubectl', verb, `pod/${name}`, ...flags, '-n', namespace);
}
