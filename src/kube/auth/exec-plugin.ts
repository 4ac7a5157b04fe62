import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';
import type { Clock } from '../../base/clock.js';
import { formatDuration } from '../../base/duration.js';
import { errorCode, UserError } from '../../base/errors.js';
import { isRecord, parseJson } from '../../base/json.js';
import { bearerToken, clientCertificate } from './credentials-files.js';
import type { IssuedCredentials } from './credentials.js';

/** What `provideClusterInfo` tells a plugin, as the ExecCredential API spells it. */
export interface ExecCluster {
  readonly server: string;
  readonly 'tls-server-name'?: string;
  readonly 'insecure-skip-tls-verify'?: boolean;
  readonly 'certificate-authority-data'?: string;
  readonly 'proxy-url'?: string;
  readonly config?: unknown;
}

/** A program that prints an ExecCredential. */
export interface ExecPlugin {
  /** Where it is configured, for errors. */
  readonly origin: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly apiVersion: string;
  readonly interactiveMode: 'Never' | 'IfAvailable' | 'Always';
  readonly installHint?: string;
  readonly cluster?: ExecCluster;
}

interface RunOptions {
  readonly environment: NodeJS.ProcessEnv;
  readonly clock: Clock;
}

const TIMEOUT_MS = 60_000;
const INTERACTIVE_TIMEOUT_MS = 300_000;
const LONGEST_OUTPUT = 2 ** 20;
const RENEW_AHEAD_MS = 60_000;
const SHORTEST_USE_MS = 1000;
const TRY_IT = 'run it by hand, and log in again if it asks';

/** Runs the plugin once, without a shell. A failure is a `UserError` that never quotes stdout. */
export async function runExecPlugin(
  plugin: ExecPlugin,
  options: RunOptions,
): Promise<IssuedCredentials> {
  const origin = `${plugin.origin} plugin ${JSON.stringify(plugin.command)}`;
  const status = parseStatus(await capture(plugin, origin, options), plugin.apiVersion, origin);
  const [token, certificate, key, expiry] = [
    'token',
    'clientCertificateData',
    'clientKeyData',
    'expirationTimestamp',
  ].map((name) => {
    const text = status[name] ?? '';
    if (typeof text !== 'string') {
      throw new UserError(`${origin} gave a ${name} that is not text: update the plugin`);
    }
    return text ? { text, origin: `${origin} gave a ${name} that` } : undefined;
  });
  if (!certificate !== !key || !(token ?? certificate)) {
    throw new UserError(`${origin} gave no token, or no certificate with its key: ${TRY_IT}`);
  }
  const credentials = {
    ...(token && bearerToken(token)),
    ...(certificate && key && clientCertificate(certificate, key)),
  };

  const leftMs = expiry ? Date.parse(expiry.text) - options.clock.now() : Infinity;
  if (Number.isNaN(leftMs)) {
    throw new UserError(`${origin} gave an expirationTimestamp that is no time: update the plugin`);
  }
  // With a skewed clock they seem expired on arrival, which must not cost a run for each request.
  return {
    credentials,
    freshForMs: Math.max(leftMs - RENEW_AHEAD_MS, leftMs / 2, SHORTEST_USE_MS),
    validForMs: Math.max(leftMs, SHORTEST_USE_MS),
  };
}

function parseStatus(output: string, apiVersion: string, origin: string): Record<string, unknown> {
  const answer = parseJson(output.trim());
  if (!isRecord(answer) || answer.kind !== 'ExecCredential' || !isRecord(answer.status)) {
    throw new UserError(`${origin} did not print an ExecCredential in JSON: ${TRY_IT}`);
  }
  if (answer.apiVersion !== apiVersion) {
    throw new UserError(
      `${origin} did not answer in ${apiVersion}: update the plugin, or correct exec.apiVersion`,
    );
  }
  return answer.status;
}

function capture(plugin: ExecPlugin, origin: string, options: RunOptions): Promise<string> {
  const { command, args, apiVersion, cluster, interactiveMode } = plugin;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) {
    throw new UserError(`${origin} needs a terminal: run in one, or change its interactiveMode`);
  }
  if ([command, ...args, ...Object.entries(plugin.env).flat()].join('').includes('\0')) {
    throw new UserError(`${origin} has a NUL character in its command, args or env: remove it`);
  }
  const info = { kind: 'ExecCredential', apiVersion, spec: { interactive, cluster } };
  const child = spawn(command, args, {
    env: { ...options.environment, ...plugin.env, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', isatty(2) ? 'inherit' : 'pipe'],
  });

  return new Promise((resolve, reject) => {
    let output = '';
    let complaints = '';
    const timeoutMs = interactive ? INTERACTIVE_TIMEOUT_MS : TIMEOUT_MS;
    const cancelTimeout = options.clock.after(timeoutMs, () =>
      finish(`did not finish in ${formatDuration(timeoutMs)}${summarize(complaints)}: ${TRY_IT}`),
    );
    function finish(problem?: string): void {
      cancelTimeout();
      if (child.pid !== undefined) child.kill('SIGKILL');
      child.stdout?.destroy();
      child.stderr?.destroy();
      if (problem) reject(new UserError(`${origin} ${problem}`));
      else resolve(output);
    }
    // Success does not wait for stderr, which a browser started by the plugin may keep open.
    function finishIfAnswered(): void {
      if (child.exitCode === 0 && child.stdout?.readableEnded) finish();
    }

    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (output.length > LONGEST_OUTPUT) finish(`printed over 1 MiB: ${TRY_IT}`);
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      complaints = (complaints + text).slice(-4096);
    });
    child.stdout?.on('end', finishIfAnswered);
    child.on('exit', finishIfAnswered);
    child.on('error', (error) => finish(describeStartFailure(error, plugin)));
    child.on('close', (code, signal) => {
      const ending = signal ?? `exit code ${String(code)}`;
      finish(code === 0 ? undefined : `ended with ${ending}${summarize(complaints)}: ${TRY_IT}`);
    });
  });
}

function describeStartFailure(error: Error, { installHint }: ExecPlugin): string {
  const code = errorCode(error) ?? 'unknown error';
  if (code !== 'ENOENT') return `could not be started (${code}): check that it is executable`;
  return `was not found: ${oneLine(installHint ?? 'install it, or correct PATH')}`;
}

/** The end of stderr, which usually says how to log in, without words that look like secrets. */
function summarize(stderr: string): string {
  const text = oneLine(stderr.replace(/[\w+/=.~-]{32,}/g, '[hidden]')).slice(-300);
  return text && ` (${text})`;
}

function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}
