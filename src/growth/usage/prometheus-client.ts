import type { Clock } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import { messageOf, UserError } from '../../base/errors.js';
import { isUntrusted } from '../../kube/api-error.js';
import { Transport } from '../../kube/http/transport.js';
import { getText, type GetOptions } from './http.js';
import { prometheusCredentials } from './prometheus-credentials.js';

const HINTS = {
  401: 'check --prometheus-token-file or --prometheus-headers-file',
  404: 'check the path of --prometheus-url',
};

/** Where Prometheus is, and how to log in. */
export interface PrometheusOptions {
  /** What comes before `/api/v1`. It may have a path. */
  readonly url: string;
  /** A file with a bearer token. It is read again for each query. */
  readonly tokenFile?: string | undefined;
  /** A file with one `Name: value` header on each line. It is read again for each query. */
  readonly headersFile?: string | undefined;
  /** Certificate authorities in PEM, read for each new connection. Default: those of Node.js. */
  readonly ca?: string | undefined;
}

interface QueryOptions extends GetOptions {
  readonly timeoutMs: number;
  /** In seconds. Without it, the query is an instant one. */
  readonly range?: { readonly start: number; readonly end: number; readonly step: number };
}

/** Sends queries. */
export class PrometheusClient {
  readonly #clock: Clock;
  readonly #transport: Transport;

  constructor(clock: Clock, options: PrometheusOptions) {
    this.#clock = clock;
    this.#transport = new Transport({
      server: parsePrometheusUrl(options.url).href,
      namespace: '',
      credentials: prometheusCredentials(options),
      get ca() {
        return options.ca;
      },
    });
  }

  /** The answer's body. */
  async query(query: string, options: QueryOptions): Promise<string> {
    const { limitMiB, timeoutMs, range, signal: stop } = options;
    const route = range
      ? `query_range?start=${range.start}&end=${range.end}&step=${range.step}&`
      : 'query?';
    const path = `/api/v1/${route}query=${encodeURIComponent(query)}`;
    const hints = { ...HINTS, ...options.hints };
    try {
      return await withDeadline({ clock: this.#clock, timeoutMs, signal: stop }, (signal) =>
        getText(this.#transport, path, { limitMiB, hints, signal }),
      );
    } catch (cause) {
      if (!isUntrusted(cause)) throw cause;
      throw new UserError(
        `Prometheus’s certificate is not trusted (${messageOf(cause)}); give --prometheus-ca`,
        { cause },
      );
    }
  }

  close(): void {
    this.#transport.close();
  }
}

/** Its errors never quote the text, which may hold a password. */
export function parsePrometheusUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UserError('--prometheus-url is not a URL; write it like http://prometheus:9090');
  }
  if (url.username || url.password) {
    throw new UserError(
      '--prometheus-url has a user or password; put an Authorization header in --prometheus-headers-file',
    );
  }
  if (url.search || url.hash || /\/api\/v1(\/query)?\/*$/.test(url.pathname)) {
    throw new UserError('--prometheus-url goes too far; end it before /api/v1, "?" or "#"');
  }
  return url;
}
