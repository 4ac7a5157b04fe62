import { UserError } from '../base/errors.js';
import { groupBy } from '../base/groups.js';
import { requestOf } from '../claims/claim.js';
import { describeOwner, missingSetting, raiseOwnerCommand } from '../growth/owners/advice.js';
import { claimOwners } from '../growth/owners/resources.js';
import { hasSize } from '../growth/owners/size.js';
import { OwnerTable } from '../growth/owners/table.js';
import { claimSizesOf, templateOfClaim } from '../growth/stateful-sets/plan.js';
import { formatQuantity } from '../kube/quantity.js';
import { cannotRaise } from './edit-owner.js';
import { leastOwnerBytes, readOwnerSets, type OwnerSet } from './owner-sets.js';
import { needsClass, needsEdit, type Goal } from './plan.js';
import type { GrowRequest } from './request.js';
import { commandLine, listIfAllowed, type Scope } from './scope.js';
import { nameClaims, note, warning, type Remark, type Work } from './work.js';

const ROWS_UNREAD = 'You may not list ClaimOwners, so only the built-in operators were looked for.';

/**
 * Fits the work to the operators that own its claims.
 *
 * @throws UserError if an operator would break, or if an owner is to be raised and cannot be.
 */
export async function withOwners(scope: Scope, work: Work, request: GrowRequest): Promise<Work> {
  const { updateOwner: mayUpdate = false, yes = false } = request;
  const mayBeOwned = work.goals.some(({ claim }) => claim.metadata.labels);
  const rows = mayBeOwned ? await listIfAllowed(scope, claimOwners) : [];
  const table = new OwnerTable(rows ?? []);
  const sets = await readOwnerSets(scope, work, table);
  const remarks = [
    ...work.remarks,
    ...(rows ? [] : [note(ROWS_UNREAD)]),
    ...checkClassChanges(work, table, yes),
    ...sets.flatMap((set) => remarkOn(scope, set, mayUpdate)),
  ];
  if (mayUpdate) {
    const unowned = note('No operator that Stowage knows owns these claims, so only they grow.');
    return sets.reduce(withUpdate, {
      ...work,
      remarks: sets.length ? remarks : [...remarks, unowned],
    });
  }
  // A set's annotation would have later claims raised, even if none needs it now.
  const broken = sets.find(
    (set) =>
      set.owner.writes === 'Owner' &&
      !hasSize(set.owner, set.bytes) &&
      (work.set ?? set.goals.some(needsEdit)),
  );
  if (!broken) return { ...work, remarks };
  throw new UserError(
    `${nameClaims(broken.goals)} cannot be raised directly, because ${broken.owner.operator} fails on a claim that is larger than it asks for. Instead, ${cureFor(scope, broken)}`,
  );
}

/** A claim's class cannot be unset, and an operator that applies the claim without it then fails. */
function checkClassChanges({ goals }: Work, table: OwnerTable, isConfirmed: boolean): Remark[] {
  const owned = goals.filter(needsClass).flatMap((goal) => {
    const ownership = table.ownershipOf(goal.claim);
    return ownership ? { ...goal, ownership } : [];
  });
  return groupBy(owned, ({ ownership }) => ownership.row).map((group) => {
    const [{ ownership }] = group;
    const text = `${ownership.operator} owns ${nameClaims(group)}, and may put the old class back, or fail because it cannot. Set the class in ${describeOwner(ownership)} if that has a field for it.`;
    if (ownership.writes !== 'Owner' || isConfirmed) return warning(text);
    throw new UserError(`${text} To change the claims all the same, add --yes`);
  });
}

function cureFor(scope: Scope, set: OwnerSet): string {
  const { owner } = set;
  const bytes = leastOwnerBytes(set);
  const setting = missingSetting(owner);
  const also = setting ? ` This needs ${setting} to be true.` : '';
  const command = commandLine(scope, raiseOwnerCommand(owner, bytes));
  return `set ${owner.field} of ${describeOwner(owner)} to ${formatQuantity(bytes)}.${also} To do so, add --update-owner, or run: ${command}`;
}

function remarkOn(scope: Scope, set: OwnerSet, mayUpdate: boolean): Remark[] {
  const { owner } = set;
  const { operator, field, writes, growsItself, doubt } = owner;
  const claims = nameClaims(set.goals);
  const remarks: Remark[] = [];
  if (growsItself !== undefined) {
    remarks.push(warning(`${operator} grows ${claims} by itself, because ${growsItself}.`));
  } else if (doubt !== undefined) {
    remarks.push(
      note(`${operator} may grow ${claims} by itself. You may not read whether it does.`),
    );
  }
  if (writes === 'Claims') {
    const text = `${operator} owns ${claims}. Leave ${field} of ${describeOwner(owner)} as it is, because raising that does not grow the claims and can restart the pods or make the operator fail. Later replicas start at the size in that field.`;
    remarks.push(note(text));
  } else if (hasSize(owner, set.bytes)) {
    if (set.goals.some((goal) => isLoweredBelow(goal, owner.sizeBytes ?? 0n))) {
      const text = `${operator} will raise ${claims} again, unless you also lower ${field} of ${describeOwner(owner)} from ${formatQuantity(owner.sizeBytes ?? 0n)}.`;
      remarks.push(warning(text));
    }
  } else if (mayUpdate) {
    const text = `If Argo CD, Flux or Helm applies ${describeOwner(owner)}, set ${field} to ${formatQuantity(set.bytes)} there too, or the old size comes back.`;
    remarks.push(note(text));
  } else if (writes === 'Both') {
    remarks.push(
      note(
        `${operator} owns ${claims}. For its other and later replicas, also ${cureFor(scope, set)}`,
      ),
    );
  } else if (owner.sizeBytes !== undefined) {
    remarks.push(
      warning(
        `${operator} fails while ${claims} is larger than it asks for. To mend that, ${cureFor(scope, set)}`,
      ),
    );
  }
  return remarks;
}

function isLoweredBelow(goal: Goal, bytes: bigint): boolean {
  return needsEdit(goal) && goal.bytes < bytes && goal.bytes < requestOf(goal.claim).bytes;
}

/** Adds the set's other claims and its owner, and leaves to the operator what only it may raise. */
function withUpdate(work: Work, set: OwnerSet): Work {
  const { owner, bytes } = set;
  const members = checkUpdate(set);
  const nameOf = ({ claim }: Goal): string => claim.metadata.name;
  const named = new Set(set.goals.map(nameOf));
  const others = members
    .filter(({ metadata, status }) => !named.has(metadata.name) && status?.phase === 'Bound')
    .map((claim) => ({ claim, bytes, isFloor: true }));
  const present = new Set(members.map(({ metadata }) => metadata.name));
  const left = set.goals.filter((goal) => !present.has(nameOf(goal)));
  if (left.length === set.goals.length) {
    throw new UserError(
      `${describeOwner(owner)} has no replica that uses ${nameClaims(left)}: name a claim of one of its present replicas`,
    );
  }
  const isOperators = (goal: Goal): boolean =>
    owner.writes === 'Owner' && present.has(nameOf(goal)) && requestOf(goal.claim).bytes < bytes;
  const goals = [...work.goals, ...others]
    .filter((goal) => !left.includes(goal))
    .map((goal) => (isOperators(goal) ? { ...goal, raisedBy: owner.operator } : goal));
  const text = `Left alone, as left behind by a scale-down: ${nameClaims(left)}.`;
  const isRaised = owner.writes !== 'Claims' && !hasSize(owner, bytes);
  return {
    ...work,
    ...(owner.writes === 'Owner' && withoutAnnotation(work, set)),
    goals,
    owners: [...(work.owners ?? []), ...(isRaised ? [{ owner, bytes }] : [])],
    remarks: [...work.remarks, ...(left.length > 0 ? [note(text)] : [])],
  };
}

function checkUpdate(set: OwnerSet): NonNullable<OwnerSet['members']> {
  const { owner, bytes, members } = set;
  if (!members) {
    throw new UserError(
      `--update-owner must see all claims of ${describeOwner(owner)}: grant the right to list persistentvolumeclaims`,
    );
  }
  if (owner.writes === 'Claims') return members;
  // Without an owner that works, nothing would raise the claims that are then waited for.
  const isNeeded = owner.writes === 'Owner' || !hasSize(owner, bytes);
  if (isNeeded && owner.obstacle !== undefined) throw cannotRaise(owner, owner.obstacle, 'get');
  const least = leastOwnerBytes(set);
  if (least > bytes && !hasSize(owner, bytes)) {
    const largest = members.filter((claim) => requestOf(claim).bytes === least);
    throw new UserError(
      `${describeOwner(owner)} cannot be set to ${formatQuantity(bytes)}, which is less than the request of ${nameClaims(largest.map((claim) => ({ claim })))}: ask for at least ${formatQuantity(least)}`,
    );
  }
  return members;
}

/** The owner holds the size, so the StatefulSet gets no new entry that would have claims raised. */
function withoutAnnotation({ set, sets }: Work, { goals }: OwnerSet): Pick<Work, 'set'> {
  if (!set) return {};
  const templates = goals.map(({ claim }) => templateOfClaim(set.object, claim, sets));
  const kept = [...set.sizes].filter(
    ([template]) => !templates.includes(template) || claimSizesOf(set.object).has(template),
  );
  return { set: { ...set, sizes: new Map(kept) } };
}
