import { randomUUID } from 'node:crypto';
import { readFile, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Endpoint, OWN_USER_AGENT } from './endpoint.js';
import { poll } from '../poll.js';

/** A request that the API server answered. */
export interface AuditedRequest {
  /** As in RBAC: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` and so on. */
  readonly verb: string;
  readonly user: string;
  /** The plural. Absent for paths such as `/version`. */
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** The path and the query. */
  readonly uri: string;
  /** The HTTP status. */
  readonly code: number;
  readonly userAgent: string;
  /** When it arrived, in milliseconds since 1970. */
  readonly time: number;
}

interface AuditEvent {
  auditID: string;
  verb: string;
  requestURI: string;
  user: { username?: string };
  userAgent?: string;
  objectRef?: Pick<AuditedRequest, 'resource' | 'subresource' | 'namespace' | 'name'>;
  responseStatus?: { code?: number };
  requestReceivedTimestamp: string;
}

const LOG_FILE = 'audit.log';
const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'None', users: ['system:apiserver'] }, { level: 'Metadata' }],
};

/** Writes the audit policy, and returns the API server's flags for it. */
export async function prepareAuditLog(directory: string): Promise<string[]> {
  const policyFile = join(directory, 'audit-policy.json');
  await writeFile(policyFile, JSON.stringify(POLICY));
  return [
    `--audit-policy-file=${policyFile}`,
    `--audit-log-path=${join(directory, LOG_FILE)}`,
    // In megabytes. Rotation would drop requests.
    '--audit-log-maxsize=100000',
  ];
}

/** A server that was killed may have left half a line, which the next one would add to. */
export async function dropTornLine(directory: string): Promise<void> {
  const file = join(directory, LOG_FILE);
  await truncate(file, (await readFile(file)).lastIndexOf('\n') + 1);
}

export async function readAuditLog(directory: string, api: Endpoint): Promise<AuditedRequest[]> {
  // A request is logged as its answer ends, so let one more go through the log first.
  const marker = `/version?marker=${randomUUID()}`;
  const isRunning = await api.answers(marker);
  let log = '';
  await poll(async () => {
    log = await readFile(join(directory, LOG_FILE), 'utf8');
    return !isRunning || log.includes(marker);
  });
  return parseAuditLog(log);
}

function parseAuditLog(log: string): AuditedRequest[] {
  // A watch is logged when it starts and again when it ends.
  const requests = new Map<string, AuditedRequest>();
  // What follows the last newline is still being written.
  for (const line of log.split('\n').slice(0, -1)) {
    const event = JSON.parse(line) as AuditEvent;
    if (event.userAgent === OWN_USER_AGENT || requests.has(event.auditID)) continue;
    const { resource, subresource, namespace, name } = event.objectRef ?? {};
    requests.set(event.auditID, {
      verb: event.verb,
      user: event.user.username ?? '',
      resource,
      subresource,
      namespace,
      name,
      uri: event.requestURI,
      code: event.responseStatus?.code ?? 0,
      userAgent: event.userAgent ?? '',
      time: Date.parse(event.requestReceivedTimestamp),
    });
  }
  return [...requests.values()];
}
