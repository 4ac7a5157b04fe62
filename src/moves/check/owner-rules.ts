// What the operator that owns the claim will do about its new size and class.
import { member } from '../../base/json.js';
import { describeOwner } from '../../growth/owners/advice.js';
import type { Ownership } from '../../growth/owners/owner.js';
import { firstOn } from '../../growth/owners/field-path.js';
import { sizeIn, type Size } from '../../growth/owners/size.js';
import { GIBIBYTE, roundUp } from '../../growth/policy/amount.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { KubeObject } from '../../kube/object.js';
import type { Finding } from '../kind.js';
import { changeOf, type Change, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';
import { applierOf } from './manifests.js';

/** The built-in rows for which `writes` does not tell whether the operator looks at its claims. */
const RAISES_SMALLER_CLAIMS: ReadonlyMap<string, boolean> = new Map([
  ['clickhouse', true],
  ['rabbitmq', true],
  ['mariadb', false],
]);
const CLASS_FIELDS = ['storageClassName', 'storageClass', 'class'];

/** Whether the operator compares each claim with its resource all the time. Only those are read. */
export function actsAtOnce({ row, writes }: Pick<Ownership, 'row' | 'writes'>): boolean {
  return writes === 'Owner' || (RAISES_SMALLER_CLAIMS.get(row) ?? writes === 'Both');
}

export function judgeOwner(facts: CheckFacts): Findings {
  if (!facts.owner) return {};
  const { ownership, object } = facts.owner;
  const change = changeOf(facts);
  const size = sizeIn(object, ownership);
  if (!object || size?.bytes === undefined) return { warnings: [unreadOwner(ownership, change)] };

  const { next, bytes, isResized, isShrunk, hasOtherClass } = change;
  const named = classBeside(object, size);
  const hasOldSize = isResized && size.bytes !== bytes;
  const hasOldClass = hasOtherClass && named?.value !== next.storageClassName;
  if (!hasOldSize && !hasOldClass) return {};
  const edit = [
    ...(hasOldSize ? [`${size.field} to ${next.size}`] : []),
    ...(hasOldClass ? [`the volume's ${named?.key ?? 'class'} to ${next.storageClassName}`] : []),
  ].join(' and ');

  const { operator, writes, lookup } = ownership;
  const applier = applierOf(object);
  const advice = `In ${describeOwner(ownership)}, set ${edit}${applier ? `, through ${applier}` : ''}.`;
  const first = `${advice} Do that first; ${operator} may object until its claims have moved.`;
  const asks = `${describeOwner(ownership)} asks for ${formatQuantity(size.bytes)}`;
  const claim = `the claim ${facts.claim.metadata.name}`;
  const keepsOff = firstOn(object, lookup?.claimsOnlyIf ?? []) !== undefined;
  const isStrict = writes === 'Owner' && !keepsOff;
  if (isShrunk && size.bytes > bytes && !keepsOff) {
    const message = `${operator} would grow ${claim} back at once, because ${asks}.`;
    return { refusals: [finding('OwnerWouldGrowBack', message, first)] };
  }
  // Some operators round their size up.
  if (isStrict && isResized && roundUp(size.bytes, GIBIBYTE) < bytes) {
    const message = `${operator} would fail on ${claim} with ${next.size}, because ${asks}.`;
    return { refusals: [finding('OwnerWouldFail', message, first)] };
  }
  if (isStrict && hasOldClass && named) {
    const message = `${operator} would fail on ${claim} or replace it, because ${describeOwner(ownership)} asks for the class ${named.value}.`;
    return { refusals: [finding('OwnerWouldFail', message, first)] };
  }
  const message = `${operator} makes the next claim as ${describeOwner(ownership)} says, which differs from what ${claim} gets.`;
  return { warnings: [finding('OwnerDiffers', message, advice)] };
}

function unreadOwner(ownership: Ownership, { next }: Change): Finding {
  const { operator, field } = ownership;
  const owner = describeOwner(ownership);
  const advice = `In ${owner}, set ${field} to ${next.size}, and the class to ${next.storageClassName}`;
  if (actsAtOnce(ownership)) {
    const message = `The size in ${owner} could not be read, and ${operator} may grow the claim back or fail on it.`;
    return finding('OwnerNotRead', message, `${advice}, before the cutover.`);
  }
  const message = `${operator} leaves the claim alone for now, but makes the next one as ${owner} says.`;
  return finding('OwnerDiffers', message, `${advice}. That may restart its pods.`);
}

/** The table has no field for the class, but every operator keeps it next to the size or above it. */
function classBeside(
  object: KubeObject,
  { pointer }: Size,
): { key: string; value: string } | undefined {
  const steps = pointer.split('/').slice(1, -1);
  const step = (value: unknown, key: string): unknown =>
    Array.isArray(value) ? value[Number(key)] : member(value, key);
  for (let depth = steps.length; depth > 0; depth--) {
    const parent = steps.slice(0, depth).reduce(step, object);
    for (const key of CLASS_FIELDS) {
      const value = member(parent, key);
      if (typeof value === 'string' && value !== '') return { key, value };
    }
  }
  return undefined;
}
