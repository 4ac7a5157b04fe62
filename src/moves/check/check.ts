import type { Client } from '../../kube/client.js';
import { persistentVolumeClaims } from '../../kube/resources.js';
import type { VolumeMove } from '../kind.js';
import { claimMissing } from './claim-rules.js';
import { sendDryRuns } from './dry-runs.js';
import { combined, judgeMove, judgeUnread, whyHopeless } from './judge.js';
import { readFacts } from './read.js';
import { Reader } from './reader.js';
import type { CheckStage, Verdict } from './verdict.js';

export interface CheckOptions {
  readonly stage: CheckStage;
  /**
   * Only the operator gives it. A command leaves the mover's admission to the operator, and with it
   * all that its user may not read.
   */
  readonly moverImage?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Reads and sends dry runs, and changes nothing. */
export async function checkMove(
  client: Client,
  move: VolumeMove,
  { stage, moverImage, signal }: CheckOptions,
): Promise<Verdict> {
  const isOperator = moverImage !== undefined;
  const reader = new Reader(client, move.metadata.namespace ?? '', { signal });
  const claim = await reader.find(persistentVolumeClaims, move.spec.claimName);
  const { unread } = reader;
  if (unread.length > 0) return combined([judgeUnread({ isOperator, unread })]);
  if (!claim) return { refusals: [claimMissing(move)], warnings: [] };
  const facts = await readFacts(client, { stage, isOperator, move, claim }, { signal });
  const dryRuns = whyHopeless(facts)
    ? { unread: [] }
    : await sendDryRuns(client, facts, { moverImage, signal });
  return judgeMove(facts, dryRuns);
}
