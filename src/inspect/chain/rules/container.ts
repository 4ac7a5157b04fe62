import { unlessMalformed } from '../../../base/errors.js';
import { lastLineOf } from '../../../drivers/workloads/pods.js';
import type * as kinds from '../../../kube/resources.js';
import type { ClaimFacts } from '../../claim/facts.js';
import { growStep, someOf } from '../../claim/finding.js';
import { shortageOf } from '../../claim/fullness.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { failuresOf, logStep, type Failure } from './node/failures.js';
import { permissionsProblem } from './node/permissions.js';
import { claimNamesIn, titleOf } from './node/pod-volumes.js';

type FactsOf = (claim: kinds.PersistentVolumeClaim) => ClaimFacts;

const NO_SPACE = /no space left on device|disk quota exceeded|disk is full/i;
const UNMEASURED = 'Kubelet does not report a volume’s usage while no container of its pod runs.';

/** Whether a container keeps failing for a reason that lies in its volumes. */
export function containerProblem(
  pod: kinds.Pod,
  snapshot: StorageSnapshot,
  factsOf: FactsOf,
): Problem | undefined {
  const failures = failuresOf(pod, snapshot);
  if (failures.length === 0) return undefined;
  // A volume that is measured as full is the surer cause, and is its claim's own trouble.
  if (snapshot.claimsOf(pod).some((it) => unlessMalformed(() => shortageOf(factsOf(it))))) {
    return undefined;
  }
  const ofSpace = failures.flatMap((it) => spaceProblem(pod, it, factsOf) ?? []);
  const proven = ofSpace.find(({ severity }) => severity === 'Critical');
  if (proven) return proven;
  const denied = permissionsProblem(pod, snapshot);
  if (!denied || !ofSpace[0]) return denied ?? ofSpace[0];
  return { ...denied, details: [...(denied.details ?? []), `It may also be full. ${UNMEASURED}`] };
}

/** A full volume that ends its container is the one that kubelet gives no figures for. */
function spaceProblem(pod: kinds.Pod, failure: Failure, factsOf: FactsOf): Problem | undefined {
  const { container, run, volumes } = failure;
  const unmeasured = volumes.filter(({ claim }) => claim && !factsOf(claim).usage);
  if (unmeasured.length === 0) return undefined;
  const opening = `Container ${container.name} of pod ${pod.metadata.name} keeps failing`;
  const what = someOf(unmeasured.map(titleOf));
  const common = { claims: claimNamesIn(unmeasured), link: 'PersistentVolumeClaim' } as const;
  const look = logStep(pod, failure, 'Look for “No space left on device” in its log');
  const line = run.message?.split('\n').findLast((it) => NO_SPACE.test(it));
  if (line) {
    const why = 'If the log names a file on this claim, ask for more';
    return {
      ...common,
      reason: 'NoSpaceLeft',
      severity: 'Critical',
      summary: `${opening} for lack of space, most likely on ${what}.`,
      details: [`Its status says: ${lastLineOf(line)}`, UNMEASURED],
      next: [
        look,
        ...unmeasured.flatMap(({ claim }) => (claim ? growStep(factsOf(claim), why) : [])),
      ],
    };
  }
  if (run.message?.trim()) return undefined;
  const summary = `${opening}, and whether ${what} is full is unknown.`;
  return {
    ...common,
    reason: 'UsageUnknown',
    severity: 'Info',
    summary,
    details: [UNMEASURED],
    next: [look],
  };
}
