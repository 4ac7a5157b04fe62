import type { Say } from '../grow/narration.js';
import type { PersistentVolumeClaim, Pod } from '../kube/resources.js';
import type { Finding, MoveStatus, VolumeMove } from '../moves/kind.js';
import type { Downtime } from './downtime.js';

export interface Choice {
  readonly action:
    | 'Create'
    | 'Cutover'
    | 'Rollback'
    /** An earlier command has asked for it. */
    | 'Follow'
    /** It is done, but the next claim must wait until this one's pods are Ready. */
    | 'Settle';
  /** For `Create`, the one to create. */
  readonly move: VolumeMove;
  /** A move of the same name that is over. */
  readonly replaces?: VolumeMove | undefined;
}

/** What the command does about one claim. */
export interface Job extends Choice {
  readonly claimName: string;
  /** It is missing for a moment while a move switches it. */
  readonly claim: PersistentVolumeClaim | undefined;
  /** The workload's pods on the claim. */
  readonly pods: readonly Pod[];
  /** Two jobs that share one never run at once. */
  readonly workloads: readonly string[];
  /** Whether a StatefulSet wants a pod on it, even if there is none now. */
  readonly isReplica: boolean;
  readonly terms?: Pick<MoveStatus, 'source' | 'target'> | undefined;
  readonly warnings?: readonly Finding[];
  /** The old volume's, if the caller may read it. */
  readonly reclaimPolicy?: string | undefined;
  readonly dataBytes?: bigint | undefined;
  readonly downtime?: Downtime | undefined;
}

export interface Display {
  readonly say: Say;
  /** Sets the line with a claim's latest figures, or removes it. */
  readonly show: (claimName: string, line: string | undefined) => void;
}

export function changesSomething({ action }: Choice): boolean {
  return action !== 'Follow' && action !== 'Settle';
}

export function sharesWorkload(a: Pick<Job, 'workloads'>, b: Pick<Job, 'workloads'>): boolean {
  return a.workloads.some((it) => b.workloads.includes(it));
}

/** Then a pod of its workload may be down now, and will be back before its turn comes. */
export function isBehindFollowed(job: Job, jobs: readonly Job[]): boolean {
  return jobs.some((it) => it.action === 'Follow' && sharesWorkload(it, job));
}
