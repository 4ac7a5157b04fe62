import { quotesMissingPermission, quotesQuotaRefusal } from '../../claims/refusal-text.js';
import { ApiError, isConflict, isNotFound, isRefusal } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import { evictPod } from '../../kube/eviction.js';
import { persistentVolumeClaims, pods, type PersistentVolumeClaim } from '../../kube/resources.js';
import type { MoverSettings } from '../kind.js';
import { moverPodOf, quotesLimitRangeRefusal } from '../mover-pod.js';
import { plannedClaimsOf, type DryRuns } from './admission.js';
import { isWorkloadKnown, livePodsOf, type CheckFacts } from './facts.js';
import { admitsNoRoot, moverSettingsOf, workloadUserOf } from './mover-settings.js';

export interface DryRunOptions {
  readonly moverImage?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Gives the answer, or the text of a refusal, or `undefined` if it passed without an answer. */
type Attempt = <T>(right: string, send: () => Promise<T>) => Promise<T | string | undefined>;

export async function sendDryRuns(
  client: Client,
  facts: CheckFacts,
  { moverImage: image, signal }: DryRunOptions,
): Promise<DryRuns> {
  const call = { dryRun: true, signal };
  const unread: string[] = [];
  const attempt: Attempt = async (right, send) => {
    try {
      return await send();
    } catch (error) {
      // A name that is taken, or a pod that is gone, is found only after admission has agreed.
      if (isConflict(error) || isNotFound(error)) return undefined;
      if (!isAnswer(error)) throw error;
      if (!quotesMissingPermission(error.message)) return error.message;
      unread.push(right);
      return undefined;
    }
  };
  const create = (claim: PersistentVolumeClaim): Promise<DryRuns['target']> =>
    attempt('create persistentvolumeclaims', () =>
      client.create(persistentVolumeClaims, claim, call),
    );
  // The quota is asked last, and still counts the claims that these replace.
  const replace = async (claim: PersistentVolumeClaim): Promise<string | undefined> => {
    const answer = await create(claim);
    return typeof answer === 'string' && !quotesQuotaRefusal(answer) ? answer : undefined;
  };
  let usesDefaultResources: true | undefined;
  const runMover = async (settings: MoverSettings): Promise<string | undefined> => {
    if (image === undefined) return undefined;
    const pod = moverPodOf(facts.move, { task: 'copy', image, settings, mountsSource: true });
    const answer = await attempt('create pods', () => client.create(pods, pod, call));
    if (typeof answer !== 'string') return undefined;
    if (settings.usesDefaultResources || !quotesLimitRangeRefusal(answer)) return answer;
    usesDefaultResources = true;
    return runMover({ ...settings, usesDefaultResources });
  };

  const { stage } = facts;
  const claims = plannedClaimsOf(facts);
  const [target, successor, kept, mover, evictions] = await Promise.all([
    stage === 'start' ? create(claims.spare) : undefined,
    replace(claims.successor),
    stage === 'rollback' ? undefined : replace(claims.kept),
    stage === 'rollback' ? {} : tryMover(facts, runMover),
    Promise.all(
      livePodsOf(facts).map(async (pod) => {
        const answer = await attempt('create pods/eviction', () => evictPod(client, pod, call));
        return typeof answer === 'string' ? [[pod.metadata.name, answer] as const] : [];
      }),
    ),
  ]);
  return {
    unread,
    target,
    successor,
    kept,
    ...mover,
    usesDefaultResources,
    evictions: new Map(evictions.flat()),
  };
}

/** Only root keeps every file as it is, so the workload's user is the second choice. */
async function tryMover(
  facts: CheckFacts,
  run: (settings: MoverSettings) => Promise<string | undefined>,
): Promise<Pick<DryRuns, 'mover' | 'needsUser' | 'user'>> {
  const settings = { ...moverSettingsOf(facts), user: undefined };
  const user = workloadUserOf(facts);
  if (admitsNoRoot(facts)) {
    return {
      needsUser: isWorkloadKnown(facts),
      user,
      mover: user && (await run({ ...settings, user })),
    };
  }
  const asRoot = await run(settings);
  if (asRoot === undefined || quotesQuotaRefusal(asRoot)) return { mover: asRoot };
  if (user) return { needsUser: true, user, mover: await run({ ...settings, user }) };
  return asRoot.includes('violates PodSecurity') ? { needsUser: true } : { mover: asRoot };
}

/** An eviction is refused with 429 by a budget, and with 500 if the pod has two. */
function isAnswer(error: unknown): error is ApiError {
  if (!(error instanceof ApiError) || error.code === 401) return false;
  return isRefusal(error) || /disruption ?budget/i.test(error.message);
}
