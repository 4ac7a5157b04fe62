import { once } from 'node:events';
import { readdirSync, readlinkSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { spawnProgram } from '#testing/run-program';
import { eventually } from '../wait.js';

const PROBE = new URL('probe.js', import.meta.url).href;

/** One life of one program. Each line of its output goes to `say`. */
export class Process {
  /** Whether it has ever answered /readyz with success. */
  wasReady = false;
  hasEnded = false;
  /** The signal with which the run has asked it to end. */
  endedBy;
  /** Its names in the elections that it has won. */
  identities = new Set();
  faults = 0;
  #child;
  #addresses = {};

  constructor({ args, env }, say) {
    const { child, exited } = spawnProgram(
      process.execPath,
      ['--expose-gc', `--import=${PROBE}`, ...args],
      {
        env,
        stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      },
    );
    this.#child = child;
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        say(line);
        this.#learn(line);
      });
    }
    this.ended = exited.then(({ code, signal }) => {
      this.hasEnded = true;
      return code ?? signal;
    });
    void eventually(() => this.hasEnded || this.isReady(), { everyMs: 250 });
  }

  signal(name) {
    this.#child.kill(name);
  }

  end(signal) {
    this.endedBy = signal;
    this.signal(signal);
    return this.ended;
  }

  async isReady() {
    const isReady = (await this.#get(this.#addresses.health, '/readyz')) !== undefined;
    this.wasReady ||= isReady;
    return isReady;
  }

  metrics() {
    return this.#get(this.#addresses.metrics ?? this.#addresses.health, '/metrics');
  }

  /** What is left on the heap and in buffers after a full collection. */
  async liveBytes() {
    this.#child.send('measure', () => undefined);
    const [bytes] = await Promise.race([once(this.#child, 'message'), this.ended.then(() => [0])]);
    return bytes;
  }

  sockets() {
    const folder = `/proc/${this.#child.pid}/fd`;
    return readdirSync(folder).filter((file) => {
      try {
        return readlinkSync(`${folder}/${file}`).startsWith('socket:');
      } catch {
        return false; // Closed meanwhile.
      }
    }).length;
  }

  #learn(line) {
    if (!/"(serving HTTP|serving metrics|became the leader)"/.test(line)) return;
    const { msg, address, identity } = JSON.parse(line);
    if (identity) this.identities.add(identity);
    if (address) this.#addresses[msg === 'serving HTTP' ? 'health' : 'metrics'] = address;
  }

  /** Undefined for any failure: the process may be frozen, starting or dead. */
  async #get(address, path) {
    if (!address || this.hasEnded) return undefined;
    try {
      const options = { headers: { connection: 'close' }, signal: AbortSignal.timeout(30_000) };
      const answer = await fetch(`http://${address}${path}`, options);
      const text = await answer.text();
      return answer.ok ? text : undefined;
    } catch {
      return undefined;
    }
  }
}
