import { messageOf, unlessMalformed } from '../base/errors.js';
import { jsonEqual } from '../base/json.js';
import { recordOf } from '../growth/plan/record.js';
import { keyOf, refOf } from '../kube/object.js';
import type { ClusterState } from '../inspect/cluster-state.js';
import { explainSubject } from '../inspect/chain/explain.js';
import { overviewOf } from '../inspect/overview.js';
import type { Overview, VolumeView } from '../inspect/views.js';
import { History } from './history.js';
import type { Update, VolumeDetail } from './protocol.js';

const SHORTEST_PAUSE_MS = 200;
/** Looking at every claim gets at most this share of the time. */
const BUSY_SHARE = 0.2;

/** Turns a cluster's changes into a stream of small updates. */
export class Feed {
  readonly #state: ClusterState;
  readonly #history = new History();
  readonly #listeners = new Set<(update: Update) => void>();
  #head: Omit<Overview, 'volumes'> | undefined;
  #volumes = new Map<string, VolumeView>();
  #pauseMs = 0;
  #isMeasured = false;
  #cancel: (() => void) | undefined;

  constructor(state: ClusterState) {
    this.#state = state;
  }

  async run(intervalMs: number, signal: AbortSignal): Promise<void> {
    const onChange = (what: 'objects' | 'usage'): void => {
      this.#isMeasured ||= what === 'usage';
      this.#cancel ??= this.#state.client.clock.after(this.#pauseMs, () => this.#refresh());
    };
    await this.#state.follow({ intervalMs, onChange }, signal);
    this.#cancel?.();
  }

  /** Tells `listener` of everything, then of each change, until the returned function is called. */
  subscribe(listener: (update: Update) => void): () => void {
    if (this.#head) listener(this.#update(this.#head, true, [...this.#volumes.values()], []));
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async detailOf(key: string, signal: AbortSignal): Promise<VolumeDetail | undefined> {
    const explanation = await explainSubject(
      this.#state,
      { kind: 'PersistentVolumeClaim', ...refOf(key) },
      signal,
    );
    if (!explanation) return undefined;
    const recorded = this.#recordedResizes(key);
    const seen = this.#history
      .resizesOf(key)
      .filter(({ toBytes }) => !recorded.some((it) => it.toBytes === toBytes));
    const resizes = [...recorded, ...seen].sort((a, b) => a.atMs - b.atMs);
    return { history: this.#history.pointsOf(key), resizes, explanation };
  }

  #recordedResizes(key: string): VolumeDetail['resizes'] {
    const claim = this.#state.claims.get(key);
    // The explanation says so if the record is damaged.
    const resizes = unlessMalformed(() => claim && recordOf(claim))?.resizes ?? [];
    return resizes.map(({ atMs, toBytes }) => ({ atMs, toBytes: Number(toBytes) }));
  }

  /** One odd object must not end the server, so the last view stays, and says that it is old. */
  #overview(): Overview {
    try {
      return overviewOf(this.#state);
    } catch (error) {
      this.#isMeasured = false;
      const gaps = [...this.#state.gaps, { what: 'the latest changes', why: messageOf(error) }];
      return {
        drivers: [],
        replicas: [],
        troubles: [],
        ...this.#head,
        volumes: [...this.#volumes.values()],
        gaps,
      };
    }
  }

  #refresh(): void {
    const { clock } = this.#state.client;
    const startedAt = clock.monotonic();
    const { volumes: list, ...head } = this.#overview();
    const volumes = new Map(list.map((volume) => [keyOf(volume), volume]));
    const changed = list.filter((volume) => !jsonEqual(volume, this.#volumes.get(keyOf(volume))));
    const removed = [...this.#volumes.keys()].filter((key) => !volumes.has(key));
    for (const key of removed) this.#history.forget(key);
    for (const [key, volume] of volumes) {
      this.#history.noteRequest(key, volume, clock.now());
      if (this.#isMeasured || !this.#head) this.#history.noteUse(key, volume, clock.now());
    }
    if (changed.length + removed.length > 0 || !jsonEqual(head, this.#head)) {
      const update = this.#update(head, !this.#head, changed, removed);
      for (const listener of this.#listeners) listener(update);
    }
    this.#head = head;
    this.#volumes = volumes;
    this.#isMeasured = false;
    this.#cancel = undefined;
    this.#pauseMs = Math.max(SHORTEST_PAUSE_MS, (clock.monotonic() - startedAt) / BUSY_SHARE);
  }

  #update(
    head: Omit<Overview, 'volumes'>,
    isWhole: boolean,
    changed: VolumeView[],
    removed: string[],
  ): Update {
    return { ...head, server: this.#state.client.connection.server, isWhole, changed, removed };
  }
}
