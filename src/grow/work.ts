import type { Owner } from '../growth/owners/owner.js';
import type { PersistentVolumeClaim, StatefulSet } from '../kube/resources.js';
import type { Goal } from './plan.js';

/** What the user should know, though it does not stop the command. */
export interface Remark {
  /** A `limit` is a warning about which a user at a terminal is asked. */
  readonly kind: 'note' | 'warning' | 'limit';
  readonly text: string;
}

export interface OwnerRaise {
  readonly owner: Owner;
  readonly bytes: bigint;
}

/** All that the command will write and wait for. */
export interface Work {
  readonly goals: readonly Goal[];
  /** With the sizes to merge into its annotation. */
  readonly set?: { readonly object: StatefulSet; readonly sizes: ReadonlyMap<string, bigint> };
  /** The sets of the namespace, if the caller may list them and a claim could be of one. */
  readonly sets?: readonly StatefulSet[] | undefined;
  /** What chose the claims, if a label selector did. */
  readonly selector?: string;
  readonly owners?: readonly OwnerRaise[];
  readonly remarks: readonly Remark[];
}

export const note = (text: string): Remark => ({ kind: 'note', text });
export const warning = (text: string): Remark => ({ kind: 'warning', text });

/** The subject of a sentence about one claim or about hundreds. */
export function nameClaims(goals: readonly { readonly claim: PersistentVolumeClaim }[]): string {
  const names = goals.slice(0, 3).map(({ claim }) => `pvc/${claim.metadata.name}`);
  return names.join(', ') + (goals.length > 3 ? ` and ${goals.length - 3} more` : '');
}
