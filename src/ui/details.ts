import { UserError } from '../base/errors.js';
import type { Usage } from '../growth/usage/usage.js';
import { explainSubject } from '../inspect/chain/explain.js';
import { subjectKindOf } from '../inspect/chain/subjects.js';
import type { ClusterState } from '../inspect/cluster-state.js';
import type { Collection } from '../inspect/collection.js';
import { explainAnyDriver } from '../inspect/explain.js';
import type { Explanation, Subject } from '../inspect/views.js';
import { keyOf, refOf, type KubeObject } from '../kube/object.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { Answers } from './answers.js';
import type { Feed } from './feed.js';
import type { Answer, Point, SubjectDetail, VolumeDetail } from './protocol.js';
import { resizesOf } from './resizes.js';

const CLAIM = 'PersistentVolumeClaim';
/** An explanation plans for every claim. It is made anew when its objects change, or after this long. */
const EXPLANATION_MS = 15_000;
const PAST_MS = 300_000;

/** A claim's usage from before this process started, oldest first. */
export type PastReader = (claim: PersistentVolumeClaim, signal: AbortSignal) => Promise<Usage[]>;

/** What the panel shows of one object. */
export class Details {
  readonly #state: ClusterState;
  readonly #feed: Feed;
  readonly #readPast: PastReader | undefined;
  readonly #explanations: Answers<Explanation>;
  readonly #pasts: Answers<Point[]>;

  constructor(
    state: ClusterState,
    feed: Feed,
    readPast: PastReader | undefined,
    stop: AbortSignal,
  ) {
    this.#state = state;
    this.#feed = feed;
    this.#readPast = readPast;
    this.#explanations = new Answers(state.client.clock, stop);
    this.#pasts = new Answers(state.client.clock, stop);
  }

  async of(subject: Subject): Promise<SubjectDetail> {
    // Before the lists are in, everything would seem to be missing.
    if (!this.#feed.ledger.head) return { explanation: { state: 'Loading' } };
    const key = keyOf(subject);
    const id = `${subject.kind} ${key}`;
    const claim = subject.kind === CLAIM ? this.#state.claims.get(key) : undefined;
    const [explanation, past] = await Promise.all([
      this.#explanations.ask({
        key: id,
        version: this.#versionOf(subject, this.#explanations.peek(id)),
        maxAgeMs: EXPLANATION_MS,
        read: (signal) => this.#explain(subject, signal),
      }),
      claim && this.#pastOf(claim),
    ]);
    return { explanation, volume: claim && { ...this.#recordOf(key), past } };
  }

  /** It waits for a fresh explanation, however long that takes. */
  async ofVolume(key: string, signal: AbortSignal): Promise<VolumeDetail | undefined> {
    const explanation = await this.#explain({ kind: CLAIM, ...refOf(key) }, signal);
    return explanation && { ...this.#recordOf(key), explanation };
  }

  /** Changes with the subject's rows, and with any object in the chain that the panel shows. */
  #versionOf(subject: Subject, last: Explanation | undefined): string {
    const { claims, volumes, chain } = this.#state;
    const lists = new Map<string, Pick<Collection<KubeObject>, 'get'>>([
      ['Pod', chain.pods],
      [CLAIM, claims],
      ['PersistentVolume', volumes],
      ['VolumeAttachment', chain.attachments],
    ]);
    const versions = [subject, ...(last?.chains?.[0]?.links ?? [])].map(
      (it) => lists.get(it.kind)?.get(keyOf(it))?.metadata.resourceVersion,
    );
    return JSON.stringify([versions, this.#feed.ledger.about(subject)]);
  }

  async #explain(subject: Subject, signal: AbortSignal): Promise<Explanation | undefined> {
    const { kind, namespace, name } = subject;
    const { driverState, namespace: shown } = this.#state;
    if (subjectKindOf(kind)) {
      if (kind !== CLAIM && namespace && namespace !== (shown ?? namespace))
        throw new UserError(`this page reads only the namespace ${shown ?? ''}`);
      return explainSubject(this.#state, subject, signal);
    }
    // A chain ends in a driver of any kind. Ceph's kind of that name has a namespace.
    const isAny = kind === 'CSIDriver' || (kind === 'Driver' && !namespace);
    const query = { kind: isAny ? undefined : kind, namespace, name };
    return explainAnyDriver(driverState, query, signal);
  }

  #recordOf(key: string): Omit<VolumeDetail, 'explanation'> {
    const { history, ledger } = this.#feed;
    const [claim, volume] = [this.#state.claims.get(key), ledger.volume(key)];
    const resizes = claim && volume ? resizesOf(claim, volume, history.requestsOf(key)) : [];
    return { history: history.pointsOf(key), resizes };
  }

  #pastOf(claim: PersistentVolumeClaim): Promise<Answer<Point[]>> | undefined {
    const readPast = this.#readPast;
    if (!readPast) return undefined;
    const read = async (signal: AbortSignal): Promise<Point[]> =>
      pointsOf(await readPast(claim, signal));
    return this.#pasts.ask({ key: claim.metadata.uid ?? '', version: '', maxAgeMs: PAST_MS, read });
  }
}

/** Figures in conflict may be those of another cluster's claim. */
function pointsOf(usages: readonly Usage[]): Point[] {
  const own = usages.filter(({ conflict }) => !conflict);
  if (own.length === 0 && usages[0]?.conflict) throw new UserError(usages[0].conflict);
  return own.map(({ measuredAtMs, capacityBytes, availableBytes }) => ({
    atMs: measuredAtMs,
    usedBytes: Number(capacityBytes - availableBytes),
    sizeBytes: Number(capacityBytes),
  }));
}
