import { unlessMalformed } from '../../base/errors.js';
import { describeOwner, raiseOwnerCommand } from '../../growth/owners/advice.js';
import type { Owner } from '../../growth/owners/owner.js';
import type { Blockage } from '../../growth/plan/blockage.js';
import { AUTORESIZER, rulesFor } from '../../growth/policy/rules.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, growStep, kubectlStep, ownerStep, step, type Step } from './finding.js';

const LIMIT_ANNOTATION = `${AUTORESIZER}storage_limit`;
const CAPACITY_COLUMNS =
  'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,CLASS:.storageClassName,FREE:.capacity,PLACE:.nodeTopology.matchLabels';

/**
 * What to run about a blockage.
 *
 * @param text A recorded blockage is nothing but its text, so a policy or a size is taken from that.
 */
export function curesFor(facts: ClaimFacts, reason: Blockage['reason'], text: string): Step[] {
  const steps =
    facts.owner && reason.startsWith('Owner')
      ? ownerCures(facts, facts.owner, reason, text)
      : cures(facts, reason, text);
  return steps.length > 0 ? steps : [describeStep(facts)];
}

function cures(facts: ClaimFacts, reason: Blockage['reason'], text: string): Step[] {
  const { name, labels = {} } = facts.claim.metadata;
  const own = facts.policy?.metadata.name;
  const named = /the GrowthPolicy ([a-z0-9.-]*[a-z0-9])/.exec(text)?.[1];
  const capacities = (why: string): Step =>
    step(why, 'kubectl', 'get', 'csistoragecapacities', '-A', '-o', CAPACITY_COLUMNS);
  switch (reason) {
    case 'AtLimit':
      return [
        ...limitCures(facts, named, text),
        growStep(facts, 'Or grow it once by hand, past the limit'),
      ];
    case 'BudgetSpent':
      return [
        ...editPolicy(own, 'Raise spec.increase, so that fewer resizes are needed'),
        ...editPolicy(named === own ? undefined : named, 'Or raise spec.budget of the ceiling'),
        growStep(facts, 'If it cannot wait, and the backend allows another resize'),
      ];
    case 'BadSetting':
      return [
        kubectlStep(facts, 'Mend the claim’s annotations', 'edit', 'pvc', name),
        ...editPolicy(named ?? own, 'Or the policy'),
      ];
    case 'TotalReached':
      return [
        ...editPolicy(named, 'Raise spec.totalLimit'),
        ...explainPolicy(named, 'See the total, and which claims wait for it'),
      ];
    case 'LowHeadroom':
      return [
        ...editPolicy(named, 'If the backend cannot get more, lower spec.headroom.keepFree'),
        ...explainPolicy(named, 'See which claims wait for room'),
      ];
    case 'HeadroomUnknown':
      return [
        ...explainPolicy(named, 'See what the operator says of the query'),
        ...editPolicy(named, 'Mend spec.headroom.query, or take headroom out'),
        growStep(facts, 'If it cannot wait, and the backend has room'),
      ];
    case 'Moving':
      return [kubectlStep(facts, 'See where the move stands', 'get', 'volumemoves')];
    case 'BackendFull':
      return [capacities('See what the driver reports as free')];
    case 'CapacityUnknown':
      return [
        capacities('See for which places the driver reports'),
        step(
          'See where the volume is',
          'kubectl',
          'describe',
          'pv',
          facts.claim.spec?.volumeName ?? '',
        ),
      ];
    case 'GroupBlocked': {
      const key = facts.policy?.spec.groupBy;
      const group = key && Object.hasOwn(labels, key) ? ['-l', `${key}=${labels[key] ?? ''}`] : [];
      const peer = /together with ([a-z0-9.-]+),/.exec(text)?.[1];
      return [
        ...(peer
          ? [kubectlStep(facts, 'See the claim that holds it up', 'describe', 'pvc', peer)]
          : []),
        kubectlStep(facts, 'See the claims beside it', 'get', 'pvc', ...group, '--show-labels'),
        ...editPolicy(named ?? own, 'Change the policy, if the cause is there'),
      ];
    }
    default:
      return [];
  }
}

/** Only the limit that binds: raising any other changes nothing. */
function limitCures(facts: ClaimFacts, named: string | undefined, text: string): Step[] {
  const rules = facts.isPolicyKnown ? unlessMalformed(() => rulesFor(facts)) : undefined;
  const isKnown = typeof rules === 'object';
  const policy = isKnown ? rules.limitPolicy : named;
  if (policy) return editPolicy(policy, 'Raise spec.limit, for every claim of the policy');
  if (!isKnown && !text.includes(LIMIT_ANNOTATION)) return [];
  const words = ['annotate', '--overwrite', 'pvc', facts.claim.metadata.name];
  return [kubectlStep(facts, 'Raise the claim’s limit', ...words, `${LIMIT_ANNOTATION}=SIZE`)];
}

function ownerCures(
  facts: ClaimFacts,
  owner: Owner,
  reason: Blockage['reason'],
  text: string,
): Step[] {
  const size = / to (\d[\d.]*[A-Za-z]{0,2})\.$/.exec(text)?.[1];
  const bytes = size === undefined ? undefined : unlessMalformed(() => parseQuantity(size));
  const raise = (opening: string): Step => {
    const why = `${opening} ${owner.field} of ${describeOwner(owner)}${size ? ` to ${size}` : ''}`;
    return bytes ? step(why, ...raiseOwnerCommand(owner, bytes)) : ownerStep(owner, why, 'edit');
  };
  const policy = facts.policy?.metadata.name;
  switch (reason) {
    case 'OwnerWouldBreak': {
      const patch = ['--type', 'merge', '-p', JSON.stringify({ spec: { owners: 'Update' } })];
      const why = `Or let Stowage raise the policy’s owners, once it is installed with --owners ${owner.row}`;
      return [
        raise('Raise'),
        ...(policy ? [step(why, 'kubectl', 'patch', 'growthpolicy', policy, ...patch)] : []),
      ];
    }
    case 'OwnerGrowsItself':
      return [
        ownerStep(owner, 'See how the operator grows it', 'describe'),
        raise('If it needs room now, raise'),
      ];
    case 'OwnerUnwritable':
      return [raise('Until the cause is mended, raise')];
    case 'OwnerReverted':
      return [
        ownerStep(
          owner,
          'See what wrote the field last',
          'get',
          '-o',
          'yaml',
          '--show-managed-fields',
        ),
        raise('Once that leaves it alone, raise'),
      ];
    default:
      return [ownerStep(owner, 'Read the owner’s status and Events', 'describe')];
  }
}

function editPolicy(name: string | undefined, why: string): Step[] {
  return name ? [step(why, 'kubectl', 'edit', 'growthpolicy', name)] : [];
}

function explainPolicy(name: string | undefined, why: string): Step[] {
  return name ? [step(why, 'stowage', 'explain', `growthpolicy/${name}`)] : [];
}
