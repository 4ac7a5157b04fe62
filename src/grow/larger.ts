import { groupBy } from '../base/groups.js';
import { capacityOf, requestOf } from '../claims/claim.js';
import { isResizing } from '../claims/phase.js';
import { readableSize } from '../claims/readable-size.js';
import { targetOf } from '../claims/stage.js';
import { formatQuantity } from '../kube/quantity.js';
import { hasFormerRequest, needsEdit, type Goal } from './plan.js';
import { failureOfRequest } from './progress.js';
import { stowageCommand, type Scope } from './scope.js';
import { nameClaims, note, warning, type Remark } from './work.js';

type Standing = 'Larger' | 'AsksForMore' | 'CannotWithdraw' | 'UnderWay';

/** Says which claims will, or may, end up larger than was asked. */
export function remarkOnLarger(scope: Scope, goals: readonly Goal[]): Remark[] {
  const groups = groupBy(goals, (goal) => {
    const standing = standingOf(goal);
    return standing && `${standing} ${goal.bytes}`;
  });
  return groups.map((group) => {
    const [{ claim, bytes }] = group;
    const [claims, size] = [nameClaims(group), formatQuantity(bytes)];
    const lower = (to: string): string =>
      stowageCommand(scope, 'grow', `pvc/${claim.metadata.name}`, to);
    const request = readableSize(requestOf(claim));
    switch (standingOf(group[0])) {
      case 'AsksForMore':
        return warning(
          `Left alone, as already on the way to more than ${size}: ${claims}. To lower such a request, run: ${lower(size)}`,
        );
      case 'CannotWithdraw':
        return warning(
          `The request for ${request} stays on ${claims}, because Kubernetes lowers a request only to a size above the capacity. With such a size, above ${readableSize(capacityOf(claim))}, run: ${lower('SIZE')}`,
        );
      case 'UnderWay':
        return warning(
          `The backend has already been asked for more than ${size} for ${claims}. If it grants that, a lower request cannot undo it.`,
        );
      default:
        return note(`Left alone, as already larger than ${size}: ${claims}.`);
    }
  });
}

function standingOf(goal: Goal): Standing | undefined {
  const { claim, bytes } = goal;
  if (bytes === 0n || requestOf(claim).bytes <= bytes) return undefined;
  if (needsEdit(goal)) {
    const failure = failureOfRequest(claim);
    const isRefused = failure?.cause === 'size' || failure?.kind === 'infeasible';
    return (targetOf(claim)?.bytes ?? 0n) > bytes && !isRefused ? 'UnderWay' : undefined;
  }
  if (hasFormerRequest(goal)) return 'CannotWithdraw';
  return isResizing(claim) && capacityOf(claim).bytes < bytes ? 'AsksForMore' : 'Larger';
}
