import { formatDuration } from '../base/duration.js';
import { groupBy } from '../base/groups.js';
import { readableBytes } from '../claims/readable-size.js';
import { nameClaims } from '../grow/work.js';
import { findingText } from '../moves/check/finding.js';
import type { Finding, MoveStatus, MoveVolume } from '../moves/kind.js';

/** What several claims have in common is said once. */
export function findingLines(
  claims: readonly { readonly claimName: string; readonly findings: readonly Finding[] }[],
): string[] {
  const all = claims.flatMap(({ claimName: name, findings }) =>
    findings.map((it) => ({ claim: { metadata: { name } }, text: findingText(it) })),
  );
  return groupBy(all, ({ text }) => text).map((group) => `${nameClaims(group)}: ${group[0].text}`);
}

export function volumeText(volume: MoveVolume | undefined): string {
  if (!volume) return 'a volume that is not known yet';
  return `${volume.size} (${volume.storageClassName || 'no class'})`;
}

/** To the second, and from ten minutes on to the minute. */
export function roughly(durationMs: number): string {
  const stepMs = durationMs < 600_000 ? 1000 : 60_000;
  return formatDuration(Math.max(Math.round(durationMs / stepMs), 1) * stepMs);
}

/** Such as `1.5Gi of 6Gi (25%), 100Mi/s, 46s left`. */
export function figuresText(progress: NonNullable<MoveStatus['progress']>): string {
  const { bytes, totalBytes, bytesPerSecond } = progress;
  const size = (amount: number): string => readableBytes(BigInt(amount));
  // The data may grow during a live copy.
  const hasTotal = totalBytes > 0 && totalBytes >= bytes;
  const share = `of ${size(totalBytes)} (${Math.floor((100 * bytes) / totalBytes)}%)`;
  const parts = [hasTotal ? `${size(bytes)} ${share}` : size(bytes)];
  if (bytesPerSecond > 0) parts.push(`${size(bytesPerSecond)}/s`);
  if (bytesPerSecond > 0 && totalBytes > bytes) {
    parts.push(`${roughly((1000 * (totalBytes - bytes)) / bytesPerSecond)} left`);
  }
  return parts.join(', ');
}
