import type { Runnable } from '../base/runnable.js';
import { onAbort, whenAborted } from '../base/signals.js';
import type { AnyInformer } from '../runtime/informer.js';
import type { Informers } from '../runtime/informers.js';

/** Keeps the shared caches running, those that a late group or a later term asks for included. */
export class WarmCaches implements Runnable {
  readonly #informers: Pick<Informers, 'all'>;
  readonly #running = new Map<AnyInformer, Promise<void>>();
  readonly #stop = new AbortController();

  constructor(informers: Pick<Informers, 'all'>) {
    this.#informers = informers;
  }

  /** Starts the caches that are new, and waits until all are in or `signal` aborts. */
  async fill(signal: AbortSignal): Promise<void> {
    const caches = this.#informers.all();
    for (const cache of caches.filter((it) => !this.#running.has(it))) {
      const running = cache.run(this.#stop.signal);
      running.catch(() => this.#stop.abort());
      this.#running.set(cache, running);
    }
    await Promise.all(caches.map((cache) => cache.whenSynced(signal)));
  }

  async run(signal: AbortSignal): Promise<void> {
    const unlink = onAbort(signal, () => this.#stop.abort());
    await whenAborted(this.#stop.signal);
    unlink();
    await Promise.all(this.#running.values());
  }
}
