import type { Status, StatusCause } from 'kubernetes-types/meta/v1.js';
import { errorCode, messageOf, UserError } from '../base/errors.js';
import { isRecord, member, parseJson } from '../base/json.js';

const LONGEST_FOREIGN_BODY = 200;
const LONGEST_RETRY_AFTER_MS = 300_000;

/** A refused patch is quoted as the whole patched object, which may be a Secret and buries the cause. */
const PATCHED_OBJECT = /^(?:\s*"" is invalid: patch: )?Invalid value: "[^"\\]*(?:\\.[^"\\]*)*": /;

const cures: Readonly<Record<number, string>> = {
  401: 'the API server did not accept the credentials; log in again or check the kubeconfig',
  403: 'grant this right to the account with a Role or ClusterRole',
};

/** The API server answered, and refused. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The HTTP status. */
  readonly code: number;
  /** Such as `NotFound` or `AlreadyExists`; empty if the answer named none. */
  readonly reason: string;
  readonly causes: readonly StatusCause[];
  /** How long the server asked us to wait, up to five minutes. */
  readonly retryAfterMs: number | undefined;

  constructor(status: Status, retryAfterMs?: number) {
    // A proxy or an aggregated server may have written it, so no field's type is taken on trust.
    const code = typeof status.code === 'number' ? status.code : 500;
    const text = oneLine(withoutPatchedObject(textIn(status, 'message'))) || `HTTP ${code}`;
    // Quota and admission refuse with 403 too, and no role mends that.
    const cure = code === 403 && !/ cannot \w+ (resource|path) /.test(text) ? '' : cures[code];
    super(cure ? `${text}: ${cure}` : text);
    this.code = code;
    this.reason = textIn(status, 'reason');
    const causes = member(status.details, 'causes');
    this.causes = (Array.isArray(causes) ? causes.filter(isCause) : []).map((it) =>
      it.field === 'patch' && it.message
        ? { ...it, message: withoutPatchedObject(it.message) }
        : it,
    );
    const seconds = member(status.details, 'retryAfterSeconds');
    const waitMs = retryAfterMs ?? (typeof seconds === 'number' ? seconds * 1000 : undefined);
    this.retryAfterMs = waitMs && Math.min(Math.max(waitMs, 0), LONGEST_RETRY_AFTER_MS);
  }

  /** @internal */
  static fromResponse(code: number, body: string, retryAfterMs?: number): ApiError {
    const excerpt = body.slice(0, LONGEST_FOREIGN_BODY).trim();
    const status = parseStatus(body) ?? { message: `HTTP ${code}${excerpt && `: ${excerpt}`}` };
    return new ApiError({ ...status, code }, retryAfterMs);
  }
}

/** No answer came. A write may or may not have taken effect. */
export class ConnectionError extends UserError {
  override readonly name = 'ConnectionError';

  constructor(server: string, cause: unknown) {
    const cure = connectionCure(cause);
    super(`cannot reach the API server at ${server}: ${oneLine(messageOf(cause))}; ${cure}`, {
      cause,
    });
  }
}

/** @internal No tunnel was opened. It becomes the cause of a `ConnectionError`. */
export class ProxyError extends Error {
  override readonly name = 'ProxyError';
}

/** @internal Whether the server's certificate was refused, going by OpenSSL's names for that. */
export function isUntrusted(error: unknown): boolean {
  return /CERT|SIGNATURE|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH_EXCEEDED$/.test(
    errorCode(error) ?? '',
  );
}

function connectionCure(cause: unknown): string {
  if (cause instanceof ProxyError) {
    return 'check the address and login in proxy-url or HTTPS_PROXY, and that the proxy may reach the server';
  }
  return isUntrusted(cause)
    ? "check the kubeconfig's certificate-authority and tls-server-name; an authority in the system's store must be named there, or in NODE_EXTRA_CA_CERTS"
    : 'check that the cluster is running and that the kubeconfig names the right server';
}

export function isNotFound(error: unknown): boolean {
  return error instanceof ApiError && error.code === 404;
}

/** A guard failed, or the name is taken. Read again and decide again. */
export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.code === 409;
}

/** For a guard of our own that failed, so that callers treat it as they do the server's. */
export function conflict(message: string): ApiError {
  return new ApiError({ code: 409, reason: 'Conflict', message });
}

export function isForbidden(error: unknown): boolean {
  return error instanceof ApiError && error.code === 403;
}

/** The server is up and says no, so the same request will fail again. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.code < 500 && error.code !== 429;
}

/** The server can no longer continue from the version that was named. */
export function isExpired(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    (error.code === 410 || error.causes.some(({ reason }) => reason === 'ResourceVersionTooLarge'))
  );
}

function parseStatus(body: string): Status | undefined {
  const parsed = parseJson(body);
  return isRecord(parsed) && parsed.kind === 'Status' ? parsed : undefined;
}

function textIn(status: Status, field: string): string {
  const value = member(status, field);
  return typeof value === 'string' ? value : '';
}

function isCause(value: unknown): value is StatusCause {
  const fields = ['field', 'message', 'reason'];
  return (
    isRecord(value) &&
    fields.every((it) => value[it] === undefined || typeof value[it] === 'string')
  );
}

function withoutPatchedObject(text: string): string {
  return text.replace(PATCHED_OBJECT, 'the patch is invalid: ');
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
