import { indexBy } from '../../../base/groups.js';
import { classNameOf } from '../../../claims/claim.js';
import { keyOf } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { someOf } from '../../claim/finding.js';
import type { StorageSnapshot } from '../snapshot.js';
import { needsAction, worstFirst, type Problem } from '../trouble.js';
import { defaultClassesOf, defaultStep } from './binding/default-classes.js';
import { controllerStep, NO_PROVISIONER, provisionerNamed } from './binding/provisioner.js';
import { claimProblem } from './claim.js';

/**
 * A class needs action only once a claim is stuck because of it. Sound clusters ship with classes that
 * nobody uses, such as `gp2` on EKS, and with two defaults.
 */
export function classProblem(
  storageClass: kinds.StorageClass,
  snapshot: StorageSnapshot,
): Problem | undefined {
  return (
    stuckClaims(storageClass, snapshot) ??
    idleProvisioner(storageClass, snapshot) ??
    severalDefaults(storageClass, snapshot)
  );
}

function stuckClaims(
  { metadata }: kinds.StorageClass,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const stuck = (snapshot.index(pendingByClass).get(metadata.name) ?? []).flatMap((claim) => {
    const problem = claimProblem(claim, snapshot);
    const isOfClass = problem?.link === 'Driver' || problem?.link === 'StorageClass';
    return isOfClass && needsAction(problem) ? { ...problem, key: keyOf(claim) } : [];
  });
  const [worst] = stuck.sort(worstFirst);
  if (!worst) return undefined;
  const { reason, severity, link, summary, details = [], next } = worst;
  const names = someOf(stuck.map(({ key }) => key));
  return {
    ...{ reason, severity, link, next },
    summary: `The class ${metadata.name} gives no volume to ${names}.`,
    details: [summary, ...details],
  };
}

function idleProvisioner(
  { metadata, provisioner: given }: kinds.StorageClass,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (given === NO_PROVISIONER) return undefined;
  const provisioner = provisionerNamed(given, snapshot);
  const { name, state, evidence } = provisioner;
  if (state !== 'Absent' && state !== 'Down') return undefined;
  const [reason, what] =
    state === 'Absent'
      ? ['NoProvisioner', `nothing shows that its provisioner ${name} is installed`]
      : ['ProvisionerDown', `the controller of its provisioner ${name} is down`];
  return {
    reason,
    severity: 'Info',
    summary: `No claim of the class ${metadata.name} is stuck yet, but ${what}.`,
    details: [evidence],
    link: 'Driver',
    next: [controllerStep(provisioner)],
  };
}

function severalDefaults(
  { metadata }: kinds.StorageClass,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const names = defaultClassesOf(snapshot).map((it) => it.metadata.name);
  const [used, unused] = names;
  if (!used || !unused || !names.includes(metadata.name)) return undefined;
  return {
    reason: 'SeveralDefaults',
    severity: 'Info',
    summary: `The classes ${someOf(names)} are all marked as the default, and a claim that names none gets the newest, ${used}.`,
    link: 'StorageClass',
    next: [defaultStep(`If ${used} is meant, take the mark from ${unused}`, unused, false)],
  };
}

function pendingByClass({
  seen,
}: StorageSnapshot): Map<string | undefined, kinds.PersistentVolumeClaim[]> {
  return indexBy(seen.claims.list(), (it) =>
    it.status?.phase === 'Bound' ? [] : [classNameOf(it)],
  );
}
