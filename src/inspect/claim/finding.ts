import { shellWord } from '../../base/text.js';
import { conditionOf } from '../../claims/claim.js';
import type { Ownership } from '../../growth/owners/owner.js';
import { resourceName } from '../../kube/resource.js';
import type { Event } from '../../kube/resources.js';
import type { ClaimFacts } from './facts.js';
import type { Explanation, Severity, VolumeView } from '../views.js';

export type Step = Explanation['next'][number];

/** One answer to "what is happening to this claim?". */
export interface Finding {
  readonly state: VolumeView['state'];
  readonly reason: string;
  readonly summary: string;
  /** Default: whether the state is `Stuck` or `Blocked`. */
  readonly needsAction?: boolean;
  /** Default: `Warning` if it needs action, and otherwise `Info`. */
  readonly severity?: Severity;
  readonly details?: readonly string[];
  readonly next?: readonly Step[];
}

export function step(why: string, ...words: string[]): Step {
  return { why, command: words.map(shellWord).join(' ') };
}

/** A kubectl command in the claim's namespace. */
export function kubectlStep({ claim }: ClaimFacts, why: string, ...words: string[]): Step {
  return step(why, 'kubectl', ...words, '-n', claim.metadata.namespace ?? '');
}

export function describeStep(facts: ClaimFacts): Step {
  const { name } = facts.claim.metadata;
  return kubectlStep(facts, 'Read the claim’s conditions and Events', 'describe', 'pvc', name);
}

export function growStep(facts: ClaimFacts, why: string, size = 'SIZE'): Step {
  const { name, namespace = '' } = facts.claim.metadata;
  return step(why, 'stowage', 'grow', `pvc/${name}`, size, '-n', namespace, ...ownerFlags(facts));
}

/** What `stowage grow` needs for a claim whose operator breaks if only the claim is raised. */
export function ownerFlags({ owner }: ClaimFacts): string[] {
  return owner?.writes === 'Owner' ? ['--update-owner'] : [];
}

/** A kubectl command on the resource that owns the claim. */
export function ownerStep(owner: Ownership, why: string, verb: string, ...flags: string[]): Step {
  const target = [resourceName(owner.resource), ...(owner.name ? [owner.name] : [])];
  return step(why, 'kubectl', verb, ...target, ...flags, '-n', owner.namespace);
}

/** `undefined` for a time that is missing or malformed. */
export function timeOf(text: string | null | undefined): number | undefined {
  return Date.parse(text ?? '') || undefined;
}

export function lastSeenMs({ series, lastTimestamp, eventTime, metadata }: Event): number {
  return (
    timeOf(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ??
    0
  );
}

/** The latest such Event since a condition began. Earlier ones belong to an earlier resize. */
export function eventDuring(
  { claim, events }: ClaimFacts,
  conditionType: string,
  reason: string,
): string | undefined {
  const sinceMs = timeOf(conditionOf(claim, conditionType)?.lastTransitionTime) ?? Infinity;
  return events?.find((event) => event.reason === reason && lastSeenMs(event) >= sinceMs)?.message;
}

/** Rounded down to one unit, such as `3h`. */
export function roughAge(ageMs: number): string {
  const seconds = Math.max(0, Math.floor(ageMs / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** The first few of a list that may be long. */
export function someOf(names: readonly string[]): string {
  const more = names.length > 3 ? ` and ${names.length - 3} more` : '';
  return names.slice(0, 3).join(', ') + more;
}
