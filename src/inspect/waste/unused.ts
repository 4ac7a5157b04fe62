import { unlessMalformed } from '../../base/errors.js';
import { capacityOf, classNameOf } from '../../claims/claim.js';
import { hasEnded, isOnNode } from '../../claims/pods.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Assessment } from '../chain/assessment.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { ClaimFacts } from '../claim/facts.js';
import { describeStep, kubectlStep, someOf, type Step } from '../claim/finding.js';
import { clonesOf } from './clones.js';
import { freedBy, keepDiskStep, reclaimPolicyOf, twinEvidence } from './disks.js';
import { keptCopyVerdict } from './moving.js';
import { looksMadeBySet, ordinalsEvidence, setAsUser, setsNaming } from './stateful-sets.js';
import type { ClaimUsers, User } from './users.js';
import type { WasteView } from './views.js';
import { isMachineDisk } from './virtual-machines.js';

type Verdict = Pick<WasteView, 'reason' | 'summary' | 'evidence'>;

/** A claim that no pod uses, and that no workload is about to use. */
export function unusedClaim(
  claim: PersistentVolumeClaim,
  { snapshot, factsOf }: Assessment,
  workloads: ClaimUsers,
): WasteView | undefined {
  const condition = claim.status?.conditions?.find(({ type }) => type === 'Unused');
  if (condition?.status === 'False' || !snapshot.podsNaming(claim).every(hasEnded))
    return undefined;
  if (workloads.unreadIn(claim.metadata.namespace).length > 0) return undefined;
  const clones = clonesOf(claim, snapshot);
  if ([claim, ...clones].some(isBeingFilled)) return undefined;
  const sets = setsNaming(claim, snapshot).map((set) => setAsUser(set, claim));
  const makers = [...sets, ...workloads.of(claim)];
  if (makers.some(({ wantsPods }) => wantsPods)) return undefined;

  const facts = factsOf(claim);
  const users = distinctUsers([...ownersOf(facts), ...makers]);
  const { reason, summary, evidence } =
    keptCopyVerdict(claim, snapshot) ?? verdictOf(claim, users, snapshot);
  const keepDisk =
    isBound(claim) && facts.volume ? keepDiskStep(facts.volume, snapshot) : undefined;
  const since = condition?.status === 'True' ? condition.lastTransitionTime : undefined;
  return {
    kind: 'PersistentVolumeClaim',
    namespace: claim.metadata.namespace,
    name: claim.metadata.name,
    reason,
    storageClass: classNameOf(claim),
    bytes: bytesOf(facts, snapshot),
    summary,
    evidence: [
      since
        ? `Its condition Unused says that no pod has used it since ${since}.`
        : 'No unfinished pod names it now. Nothing records for how long that has been so.',
      ...evidence,
      ...cloneEvidence(clones),
      ...volumeEvidence(facts, snapshot),
    ],
    since,
    mayBeUsedBy: users.map(({ subject }) => subject),
    next: [describeStep(facts), keepDisk ?? deleteStep(facts, users, snapshot)],
  };
}

function verdictOf(
  claim: PersistentVolumeClaim,
  users: readonly User[],
  snapshot: StorageSnapshot,
): Verdict {
  const { name } = claim.metadata;
  const scaledDown = setsNaming(claim, snapshot).filter(({ spec }) => spec?.replicas !== 0);
  if (scaledDown.length > 0) {
    const names = scaledDown.map(({ metadata }) => metadata.name);
    const others = users.filter(({ subject }) => !names.includes(subject.name));
    return {
      reason: 'LeftByStatefulSet',
      summary: `The claim ${name} is of a replica that the StatefulSet ${names.join(' or ')} no longer has.`,
      evidence: [
        ...scaledDown.map(ordinalsEvidence),
        ...others.map(({ phrase }) => `It may also be used by ${phrase}.`),
      ],
    };
  }
  if (isMachineDisk(claim, snapshot)) {
    return {
      reason: 'UnusedClaim',
      summary: `No pod uses the claim ${name}, but it is the disk of a virtual machine, which may only be stopped.`,
      evidence: ['VirtualMachines and DataSources were not read. Look for one that names it.'],
    };
  }
  if (users.length > 0) {
    const phrases = users.slice(0, 3).map(({ phrase }) => phrase);
    const more = users.length > 3 ? [`${users.length - 3} more`] : [];
    const summary = `No pod uses the claim ${name}, but it may be needed by ${[...phrases, ...more].join(', and by ')}.`;
    return { reason: 'UnusedClaim', summary, evidence: [] };
  }
  const evidence = [
    'No workload names it in its pod template, and it has no owner. Custom resources, such as workflows, were not read.',
  ];
  if (looksMadeBySet(claim) && snapshot.podsNaming(claim).length === 0) {
    return {
      reason: 'LeftByStatefulSet',
      summary: `The claim ${name} seems to be left from a StatefulSet that is gone.`,
      evidence: [
        ...evidence,
        'Only its name, of the form TEMPLATE-SET-N, and its labels point to a StatefulSet. A new set of that name would get the claim back, with its data.',
      ],
    };
  }
  return { reason: 'UnusedClaim', summary: `Nothing seems to use the claim ${name}.`, evidence };
}

function ownersOf({ claim, owner }: ClaimFacts): User[] {
  const { namespace, ownerReferences = [] } = claim.metadata;
  const byLabels = owner?.name ? [{ kind: owner.resource.kind, name: owner.name }] : [];
  return [...byLabels, ...ownerReferences].map(({ kind, name }) => ({
    subject: { kind, namespace, name },
    phrase: `the ${kind} ${name}, which owns it`,
  }));
}

function distinctUsers(users: readonly User[]): User[] {
  return [...new Map(users.map((it) => [`${it.subject.kind} ${it.subject.name}`, it])).values()];
}

function isBound({ status }: PersistentVolumeClaim): boolean {
  return status?.phase === 'Bound';
}

/** From another claim, a snapshot or a populator. */
function isBeingFilled({ spec, status }: PersistentVolumeClaim): boolean {
  return status?.phase === 'Pending' && spec?.dataSourceRef !== undefined;
}

function cloneEvidence(clones: readonly PersistentVolumeClaim[]): string[] {
  if (clones.length === 0) return [];
  const names = someOf(clones.map(({ metadata }) => metadata.name));
  return [`It was cloned to ${names}, so it may be a template for more.`];
}

function bytesOf({ claim, volume }: ClaimFacts, snapshot: StorageSnapshot): number {
  if (!isBound(claim)) return 0;
  return volume
    ? freedBy(volume, snapshot)
    : Number(unlessMalformed(() => capacityOf(claim).bytes) ?? 0);
}

function volumeEvidence({ claim, volume }: ClaimFacts, snapshot: StorageSnapshot): string[] {
  if (!isBound(claim)) return ['It is not bound to a volume, so it holds no bytes.'];
  if (!volume) return [];
  const attached = snapshot.attachmentsOf(volume.metadata.name).filter((it) => it.status?.attached);
  const nodes = someOf(attached.map(({ spec }) => spec.nodeName));
  return [
    ...(nodes ? [`Its volume is still attached to ${nodes}, where it may be in use.`] : []),
    ...twinEvidence(volume, snapshot),
  ];
}

function deleteStep(facts: ClaimFacts, users: readonly User[], snapshot: StorageSnapshot): Step {
  const { claim } = facts;
  const needers = someOf(users.map(({ subject }) => `the ${subject.kind} ${subject.name}`));
  const holders = snapshot.podsNaming(claim).filter(isOnNode);
  const conditions = [
    isMachineDisk(claim, snapshot) && 'no virtual machine has this disk',
    users.length > 0 && `${needers} will not need it again`,
    'its data is unwanted or backed up',
  ];
  const why = [
    `Only if ${conditions.filter(Boolean).join(', and ')}: delete it.`,
    fateOfData(facts),
    holders.length > 0 &&
      `It stays Terminating until these finished pods are deleted: ${someOf(holders.map(({ metadata }) => metadata.name))}.`,
  ];
  return kubectlStep(facts, why.filter(Boolean).join(' '), 'delete', 'pvc', claim.metadata.name);
}

function fateOfData({ claim, volume }: ClaimFacts): string {
  if (!isBound(claim)) return 'It has no volume, so no data goes with it.';
  if (!volume) return 'Its reclaim policy could not be read, so expect the data to be destroyed.';
  const policy = reclaimPolicyOf(volume);
  if (policy === 'Retain')
    return 'Under the reclaim policy Retain, the volume becomes Released, and its data and its bill stay.';
  return `Under the reclaim policy ${policy}, that destroys the data for good.`;
}
