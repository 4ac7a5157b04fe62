import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../base/clock.js';
import { toError } from '../../base/errors.js';
import type { Credentials, CredentialSource } from '../connection.js';

/** Credentials, and for how long from now they hold. */
export interface IssuedCredentials {
  readonly credentials: Credentials;
  /** After this long, new ones are fetched in the background. */
  readonly freshForMs: number;
  /** After this long, requests wait for new ones. */
  readonly validForMs: number;
}

const RETRY_MS = 1000;

export function fixedCredentials(credentials: Credentials = {}): CredentialSource {
  return { get: () => Promise.resolve(credentials), reject: () => undefined };
}

/**
 * Keeps what `issue` returns until it ages or is rejected. `issue` never runs twice at once, nor
 * within a second of failing, and `get` returns the same object until the content changes.
 */
export class RenewingCredentials implements CredentialSource {
  readonly #clock: Clock;
  readonly #issue: () => Promise<IssuedCredentials>;
  #current?: IssuedCredentials & { readonly ageMs: () => number };
  #failure?: { readonly error: Error; readonly at: number };
  #renewal?: Promise<Credentials>;

  constructor(clock: Clock, issue: () => Promise<IssuedCredentials>) {
    this.#clock = clock;
    this.#issue = issue;
  }

  get(): Promise<Credentials> {
    const current = this.#current;
    const ageMs = current?.ageMs() ?? 0;
    if (!current || ageMs >= current.validForMs) return this.#renew();
    // A failure here matters only if it lasts until these expire, and then it is thrown above.
    if (ageMs >= current.freshForMs) this.#renew().catch(() => undefined);
    return Promise.resolve(current.credentials);
  }

  reject(credentials: Credentials): void {
    if (credentials !== this.#current?.credentials) return;
    this.#current = { ...this.#current, validForMs: 0 };
  }

  #renew(): Promise<Credentials> {
    if (this.#failure && this.#clock.monotonic() - this.#failure.at < RETRY_MS) {
      return Promise.reject(this.#failure.error);
    }
    this.#renewal ??= this.#issue().then(
      (issued) => {
        this.#renewal = undefined;
        return this.#keep(issued);
      },
      (error: unknown) => {
        this.#renewal = undefined;
        this.#failure = { error: toError(error), at: this.#clock.monotonic() };
        throw this.#failure.error;
      },
    );
    return this.#renewal;
  }

  #keep(issued: IssuedCredentials): Credentials {
    const previous = this.#current?.credentials;
    const credentials =
      previous && isDeepStrictEqual(previous, issued.credentials) ? previous : issued.credentials;
    const [monotonic, wall] = [this.#clock.monotonic(), this.#clock.now()];
    // The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
    const ageMs = (): number =>
      Math.max(this.#clock.monotonic() - monotonic, this.#clock.now() - wall);
    this.#current = { ...issued, credentials, ageMs };
    return credentials;
  }
}

/** Reads one part of the credentials, such as a token or a certificate with its key. */
export type CredentialReader = () => Promise<Credentials>;

const REREAD_MS = 60_000;

/**
 * Reads all parts once a minute and joins them, a later one winning. A part that fails keeps its
 * last good value and is tried again soon, since files are briefly absent or torn as they rotate.
 */
export function rereading(readers: readonly CredentialReader[]): () => Promise<IssuedCredentials> {
  const lastGood = new Map<CredentialReader, Credentials>();
  return async () => {
    let validForMs = REREAD_MS;
    for (const read of readers) {
      try {
        lastGood.set(read, await read());
      } catch (error) {
        if (!lastGood.has(read)) throw error;
        validForMs = RETRY_MS;
      }
    }
    const credentials = [...lastGood.values()].reduce(joinCredentials, {});
    return { credentials, freshForMs: validForMs, validForMs };
  };
}

export function joinCredentials(first: Credentials, second: Credentials): Credentials {
  return { ...first, ...second, headers: { ...first.headers, ...second.headers } };
}
