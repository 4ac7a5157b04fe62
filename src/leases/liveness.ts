import type { Lease } from '../kube/resources.js';
import { statedDurationMs } from './record.js';

/** For a change of leader, and for a clock that differs from the holder's. */
const SLACK_MS = 60_000;

/** By the holder's clock, in milliseconds since 1970. */
export function renewedAtMs({ spec, metadata }: Lease): number {
  return Date.parse(spec?.renewTime ?? metadata.creationTimestamp ?? '') || 0;
}

/**
 * Whether a Lease seems to be held, for a command that sees it once and must trust its times. It is
 * only for showing: whoever acts on a Lease's expiry measures that with a `Sighting`.
 */
export function isLive(lease: Lease, nowMs: number): boolean {
  const endMs = renewedAtMs(lease) + (statedDurationMs(lease) ?? 0) + SLACK_MS;
  return Boolean(lease.spec?.holderIdentity) && nowMs < endMs;
}
