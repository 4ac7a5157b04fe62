import type { PersistentVolumeClaim } from '../../kube/resources.js';

/** Why a claim does not grow, as `Reason: message`. Replicas share it, so it is reported once. */
export const GROWTH_BLOCKED = 'stowage.dev/growth-blocked';
/** The UID of the claim that it was written on, since a clone or a restore copies annotations. */
const BLOCKED_UID = `${GROWTH_BLOCKED}-uid`;

export const blockReasons = [
  'AtLimit',
  'BackendFull',
  'BadSetting',
  'BudgetSpent',
  'CapacityUnknown',
  'ClassForbids',
  'GroupBlocked',
  'HeadroomUnknown',
  'InodesFixed',
  'LowHeadroom',
  'Moving',
  'OwnerGrowsItself',
  'OwnerReverted',
  'OwnerStalled',
  'OwnerUnwritable',
  'OwnerWouldBreak',
  'Refused',
  'ResizeStuck',
  'SharedFileSystem',
  'TotalReached',
  'UsageConflict',
  'UsageInDoubt',
] as const;

export interface Blockage {
  readonly reason: (typeof blockReasons)[number];
  readonly message: string;
  /** The end of the message, if that has figures that move. A change of it alone is no news. */
  readonly detail?: string;
}

export function textOf({ message, detail = '' }: Blockage): string {
  return message + detail;
}

export function blockageOf({ metadata }: PersistentVolumeClaim): Blockage | undefined {
  const text = metadata.annotations?.[GROWTH_BLOCKED] ?? '';
  const reason = blockReasons.find((known) => text.startsWith(`${known}: `));
  return reason && { reason, message: text.slice(reason.length + 2) };
}

export function hasCopiedBlockage({ metadata }: PersistentVolumeClaim): boolean {
  return (metadata.annotations?.[BLOCKED_UID] ?? metadata.uid) !== metadata.uid;
}

/** Whether the claim already says this of itself. */
export function isRecorded(claim: PersistentVolumeClaim, blockage: Blockage | undefined): boolean {
  const recorded = blockageOf(claim);
  if (!recorded || !blockage) return !recorded && !blockage;
  const isSame =
    recorded.reason === blockage.reason && recorded.message.startsWith(blockage.message);
  return isSame && !hasCopiedBlockage(claim);
}

/** For a merge patch. */
export function blockageAnnotations(
  { metadata }: PersistentVolumeClaim,
  blockage: Blockage | undefined,
): Record<string, string | null> {
  return {
    [GROWTH_BLOCKED]: blockage ? `${blockage.reason}: ${textOf(blockage)}` : null,
    [BLOCKED_UID]: (blockage && metadata.uid) ?? null,
  };
}
