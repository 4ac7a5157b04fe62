import { errorCode } from '../../base/errors.js';
import type { Connection } from '../../kube/connection.js';
import { Transport } from '../../kube/http/transport.js';

/** Longer than two passes at the default interval, and shorter than kubelet's own 90 s. */
const IDLE_MS = 75_000;
/** Each takes some 100 KiB. Further kubelets get a new connection for each read. */
const MOST_KEPT = 500;

/** Keeps a connection to each kubelet between passes, since a handshake costs more than a read. */
export class KubeletConnections {
  readonly #connectionTo: (server: string) => Connection;
  /** By URL. */
  readonly #idle = new Map<string, Transport>();
  #isClosed = false;

  constructor(connectionTo: (server: string) => Connection) {
    this.#connectionTo = connectionTo;
  }

  async use<T>(server: string, read: (transport: Transport) => Promise<T>): Promise<T> {
    const kept = this.#idle.get(server);
    this.#idle.delete(server);
    const transport = kept ?? new Transport(this.#connectionTo(server), { idleSocketMs: IDLE_MS });
    try {
      const result = await read(transport);
      this.#keep(server, transport);
      return result;
    } catch (error) {
      transport.close();
      // The kubelet may have restarted since the last pass.
      const wasStale = kept && ['ECONNRESET', 'EPIPE'].includes(errorCode(error) ?? '');
      if (wasStale) return this.use(server, read);
      throw error;
    }
  }

  /** Forgets those whose connection has ended, such as a removed node's. */
  sweep(): void {
    for (const [server, transport] of this.#idle) {
      if (transport.idleSockets.length === 0) this.#idle.delete(server);
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const transport of this.#idle.values()) transport.close();
    this.#idle.clear();
  }

  #keep(server: string, transport: Transport): void {
    const hasRoom = !this.#isClosed && this.#idle.size < MOST_KEPT && !this.#idle.has(server);
    if (hasRoom) this.#idle.set(server, transport);
    else transport.close();
  }
}
