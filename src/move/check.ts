import { UserError } from '../base/errors.js';
import { counted } from '../base/text.js';
import { capacityOf, classNameOf, requestOf, sizeOf } from '../claims/claim.js';
import { quotaRefusing } from '../claims/quota.js';
import { findIfAllowed, inBatches, listIfAllowed, type Scope } from '../grow/scope.js';
import { note, warning, type Remark } from '../grow/work.js';
import { isFarLarger } from '../growth/plan/model.js';
import { smaller } from '../growth/policy/amount.js';
import type { Usage } from '../growth/usage/usage.js';
import {
  persistentVolumes,
  resourceQuotas,
  type PersistentVolumeClaim,
} from '../kube/resources.js';
import { checkMove } from '../moves/check/check.js';
import { estimateFit, usedBytesOf } from '../moves/check/estimate.js';
import type { CheckStage, Verdict } from '../moves/check/verdict.js';
import type { Finding, MoveSpec } from '../moves/kind.js';
import { isCutOver, phaseOfMove } from '../moves/phases.js';
import { ownPolicyOf } from '../moves/volume-marks.js';
import { expectedDowntime, ROLLBACK_DOWNTIME } from './downtime.js';
import { changesSomething, isBehindFollowed, type Job } from './job.js';
import { tryChange } from './start.js';
import { findingLines } from './words.js';

export interface Measured {
  usageOf(claim: PersistentVolumeClaim): Usage | undefined;
  readonly gaps: readonly { readonly what: string; readonly why: string }[];
}

export type Measure = () => Promise<Measured>;

export class Refused extends UserError {
  /** A line for each. */
  readonly reasons: readonly string[];

  constructor(reasons: readonly string[]) {
    super('the checks failed, and nothing was changed');
    this.reasons = reasons;
  }
}

/**
 * Checks every job before the first begins, and adds what the plan shows.
 * @throws Refused with all that stands in the way.
 */
export async function checkJobs(
  scope: Scope,
  unchecked: readonly Job[],
  measure: Measure,
): Promise<{ jobs: Job[]; remarks: Remark[] }> {
  const measured = unchecked.some(({ action }) => action === 'Create')
    ? await measure()
    : undefined;
  const jobs: Job[] = [];
  const refused: { claimName: string; findings: readonly Finding[] }[] = [];
  for await (const [job, findings] of inBatches(unchecked, (it) => checkJob(scope, it, measured))) {
    const isBehind = isBehindFollowed(job, unchecked);
    jobs.push(job);
    refused.push({
      claimName: job.claimName,
      findings: findings.filter((it) => !(isBehind && isOfBudget(it))),
    });
  }
  const reasons = findingLines(refused);
  if (reasons.length > 0) throw new Refused(reasons);
  const created = jobs.filter(({ action }) => action === 'Create');
  const remarks = await checkQuota(scope, created);
  for (const job of jobs.filter(changesSomething)) await tryChange(scope, job);
  if (created.some(({ dataBytes }) => dataBytes === undefined)) {
    const [gap] = measured?.gaps ?? [];
    const why = gap ? `could not be read (${gap.why})` : 'is not known';
    remarks.push(
      note(`The usage ${why}. The move measures the data itself, and gives up if it does not fit.`),
    );
  }
  return { jobs, remarks };
}

async function checkJob(
  scope: Scope,
  job: Job,
  measured: Measured | undefined,
): Promise<[Job, readonly Finding[]]> {
  const { action, move, claim } = job;

  const verdict = await verdictOn(scope, job);
  const { refusals = [], warnings = [], terms, mover = move.status?.mover } = verdict ?? {};
  if (action === 'Rollback') return [{ ...job, warnings, downtime: ROLLBACK_DOWNTIME }, refusals];
  if (!changesSomething(job) || !claim || !refusals.every(isOfBudget)) return [job, refusals];
  const { bytes } = capacityOf(claim);
  const usage = ownUsageOf(claim, measured);
  const surveyed = move.status?.data && BigInt(move.status.data.bytes);
  const dataBytes = usage ? usedBytesOf(usage) : surveyed;
  const fit =
    usage &&
    terms &&
    estimateFit({ usage, claimBytes: bytes, limits: terms.limits }, terms.target.size);
  if (fit?.isCertain) return [job, [fit.finding]];
  const { size } = (terms ?? move.status)?.target ?? move.spec;
  const volume = await findIfAllowed(scope, persistentVolumes, claim.spec?.volumeName ?? '');
  const reclaimPolicy = volume && volume !== 'Forbidden' ? ownPolicyOf(volume) : undefined;
  const downtime = expectedDowntime({
    dataBytes,
    capacityBytes: size ? smaller(bytes, sizeOf(size).bytes) : bytes,
    canCopyLive: mover?.canCopyLive ?? true,
  });
  const all = [
    ...(verdict ? warnings : (move.status?.warnings ?? [])),
    ...(fit ? [fit.finding] : []),
  ];
  return [
    {
      ...job,
      terms: terms ?? move.status ?? askedTerms(claim, move.spec),
      warnings: all,
      reclaimPolicy,
      dataBytes,
      downtime,
    },
    refusals,
  ];
}

/** `undefined` if there is nothing to check. */
export async function verdictOn({ client, signal }: Scope, job: Job): Promise<Verdict | undefined> {
  const stage = stageOf(job);
  return stage && checkMove(client, job.move, { stage, signal });
}

/** Such a refusal passes once the workload's other pods are Ready, and the budget has seen it. */
export function isOfBudget({ reason, message }: Finding): boolean {
  return (
    reason === 'DisruptionBudget' ||
    (reason === 'EvictionRefused' && /disruption budget/.test(message))
  );
}

function stageOf({ action, move }: Job): CheckStage | undefined {
  if (action === 'Create') return 'start';
  if (action === 'Cutover' && phaseOfMove(move) === 'AwaitingCutover') return 'cutover';
  return action === 'Rollback' && isCutOver(move) ? 'rollback' : undefined;
}

/** A verdict has no terms while a budget refuses. */
function askedTerms(claim: PersistentVolumeClaim, spec: MoveSpec): Job['terms'] {
  const source = { storageClassName: classNameOf(claim) ?? '', size: requestOf(claim).text };
  const { storageClassName = source.storageClassName, size = source.size } = spec;
  return { source, target: { storageClassName, size } };
}

/** The figures of a disk that several claims share say nothing of this one. */
function ownUsageOf(
  claim: PersistentVolumeClaim,
  measured: Measured | undefined,
): Usage | undefined {
  const usage = measured?.usageOf(claim);
  return usage && !usage.conflict && !isFarLarger(usage, capacityOf(claim).bytes)
    ? usage
    : undefined;
}

/** Each check has judged one new volume, but every old volume is kept while the next is made. */
async function checkQuota(scope: Scope, created: readonly Job[]): Promise<Remark[]> {
  if (created.length < 2) return [];
  const quotas = await listIfAllowed(scope, resourceQuotas);
  if (!quotas) {
    return [
      warning(
        'You may not list ResourceQuotas, so it is unknown whether they hold all the new volumes beside the old ones.',
      ),
    ];
  }
  const claims = created.map(({ claimName: name, terms }) => {
    const { storageClassName = '', size: storage = '0' } = terms?.target ?? {};
    return { metadata: { name }, spec: { storageClassName, resources: { requests: { storage } } } };
  });
  const refusing = quotaRefusing(claims, quotas);
  if (!refusing) return [];
  const { quota, resource, hard, used, needed, enough } = refusing;
  throw new UserError(
    `the old volumes are kept, so ${counted(claims.length, 'new volume')} need ${needed} more of ${resource}, but quota ${quota} has ${used} of ${hard} in use: raise it to ${enough}, or move fewer claims at a time`,
  );
}
