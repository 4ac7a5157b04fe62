import { classNameOf, SELECTED_NODE } from '../../../../claims/claim.js';
import { isOnNode } from '../../../../claims/pods.js';
import type * as kinds from '../../../../kube/resources.js';
import { someOf } from '../../../claim/finding.js';
import { PROVISIONER_ANNOTATION } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { freeMatchOf, mismatchesOf, refersTo, volumesNaming } from './matching.js';
import { awaitsBinding, namedVolumeProblem } from './named-volume.js';
import { noVolumeForPod, noVolumeProblem } from './no-volume.js';
import { isCsiName, NO_PROVISIONER, provisionerNamed } from './provisioner.js';
import { provisioningProblem } from './provisioning.js';
import { objectStep } from '../steps.js';
import { notBound, waitingPodsOf } from './waiting.js';

type Claim = kinds.PersistentVolumeClaim;

/** Takes the controller manager's order: a named volume, a reserved one, a free one, a new one. */
export function unboundProblem(claim: Claim, snapshot: StorageSnapshot): Problem {
  const { spec, metadata } = claim;
  if (spec?.volumeName) return namedVolumeProblem(claim, spec.volumeName, snapshot);
  const reserved = volumesNaming(claim, snapshot).find(
    (it) => refersTo(it, claim) && mismatchesOf(it, claim).length === 0,
  );
  if (reserved) return awaitsBinding(claim, reserved.metadata.name, snapshot);

  const { classes } = snapshot.seen;
  const className = classNameOf(claim);
  const storageClass = classes.get(className);
  const asked = metadata.annotations?.[PROVISIONER_ANNOTATION];
  if (className && !storageClass && !classes.covers()) {
    return asked
      ? provisioningProblem(claim, asked, snapshot)
      : notBound(claim, `has no volume yet, and its class ${className} could not be read`);
  }
  const provisioner = storageClass && willingProvisionerOf(claim, storageClass);
  if (storageClass?.volumeBindingMode !== 'WaitForFirstConsumer') {
    const free = freeMatchOf(claim, snapshot);
    if (free) return awaitsBinding(claim, free.metadata.name, snapshot);
  } else if (!metadata.annotations?.[SELECTED_NODE]) {
    return consumerProblem(claim, provisioner, snapshot);
  }
  return provisioner
    ? provisioningProblem(claim, provisioner, snapshot)
    : noVolumeProblem(claim, snapshot);
}

/** csi-provisioner refuses every claim that has a selector. */
function willingProvisionerOf(
  claim: Claim,
  { provisioner }: kinds.StorageClass,
): string | undefined {
  const refuses =
    provisioner === NO_PROVISIONER || (claim.spec?.selector && isCsiName(provisioner));
  return refuses ? undefined : provisioner;
}

/** For a claim that binds on first use, and for which the scheduler has chosen no node. */
function consumerProblem(
  claim: Claim,
  provisionerName: string | undefined,
  snapshot: StorageSnapshot,
): Problem {
  const pods = waitingPodsOf(claim, snapshot);
  const unscheduled = pods.filter((it) => !isOnNode(it));
  const [first] = pods;
  if (first && unscheduled.length === 0) return bypassed(claim, first, provisionerName);
  const lack = provisionerName ? undefined : noVolumeForPod(claim, unscheduled, snapshot);
  if (lack) return lack;

  const provisioner = provisionerName ? provisionerNamed(provisionerName, snapshot) : undefined;
  const details = ['Its class binds a volume only once a pod that uses the claim is scheduled.'];
  if (provisioner?.state === 'Absent') {
    details.push(`Nothing shows that its provisioner ${provisioner.name} is installed.`);
  }
  const names = someOf(unscheduled.map(({ metadata }) => metadata.name));
  const what = first
    ? `waits for the pod ${names} to be scheduled`
    : 'waits for a pod that uses it';
  return notBound(claim, what, { details });
}

function bypassed(claim: Claim, pod: kinds.Pod, provisioner: string | undefined): Problem {
  const node = pod.spec?.nodeName ?? '';
  const choose = objectStep(
    `Or, if the volume may be made where ${node} is, choose that node in the scheduler’s place`,
    ['annotate', 'pvc'],
    claim,
    `${SELECTED_NODE}=${node}`,
  );
  return {
    reason: 'SchedulerBypassed',
    severity: 'Critical',
    summary: `The claim ${claim.metadata.name} waits for the scheduler, which never sees the pod ${pod.metadata.name} because that sets nodeName to ${node}.`,
    details: ['Its class binds a volume only once the scheduler has chosen a node for a pod.'],
    link: 'PersistentVolumeClaim',
    next: [
      objectStep(
        'Create the pod again with a node affinity or a nodeSelector in place of nodeName',
        ['get', 'pod'],
        pod,
        '-o',
        'yaml',
      ),
      ...(provisioner ? [choose] : []),
    ],
  };
}
