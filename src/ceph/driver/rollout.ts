import { messageOf, UserError } from '../../base/errors.js';
import { member, omit } from '../../base/json.js';
import type { Gate } from '../../drivers/rollout/gate.js';
import { ROLLOUT } from '../../drivers/rollout/marks.js';
import { rolloutSpec, type RolloutSpec } from '../../drivers/rollout/schema.js';
import { checkDocument } from '../../kube/crd.js';
import type { KubeObject } from '../../kube/object.js';
import type { ManifestDocument } from '../../kube/yaml/documents.js';
import { readYaml } from '../../kube/yaml/read.js';
import type { DriverStep } from './plan-slot.js';

/** A Driver's settings for staged rollouts, in YAML or JSON, or what is wrong with them. */
export function rolloutSpecOf({ metadata }: KubeObject): { spec?: RolloutSpec; mistake?: string } {
  const text = metadata.annotations?.[ROLLOUT];
  if (text === undefined) return {};
  const source = `the annotation ${ROLLOUT}`;
  try {
    const [first, second] = readYaml(text, source);
    if (second) throw new UserError(`${source} holds several documents`);
    const object = (first?.value ?? {}) as ManifestDocument['object'];
    return { spec: checkDocument(rolloutSpec, { object, placeOf: (path) => ({ source, path }) }) };
  } catch (error) {
    return { mistake: `${messageOf(error)}; nothing is changed until that is mended` };
  }
}

/** The new version. The number of replicas follows the nodes, and is no part of it. */
export function versionOf(steps: readonly DriverStep[]): KubeObject[] {
  return steps.flatMap((step) => {
    if (step.action !== 'apply') return [];
    const spec = member(step.desired, 'spec') as Record<string, unknown> | undefined;
    return { ...step.desired, spec: omit(spec, ['replicas']) };
  });
}

/** The steps that a staged rollout admits now. */
export function admitted(steps: readonly DriverStep[], gate: Gate): DriverStep[] {
  return steps.flatMap((step) => {
    if (step.action === 'prune' && gate.holdsRemovals) return [];
    if (step.action !== 'apply') return step;
    const desired = gate.admit(step.desired, step.live);
    return desired ? { ...step, desired } : [];
  });
}
