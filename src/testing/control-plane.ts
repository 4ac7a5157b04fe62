import { join } from 'node:path';
import { KeyedMutex } from '../base/keyed-mutex.js';
import { Client } from '../kube/client.js';
import { type Access, writeAccess } from './control-plane/access.js';
import { type AccountOptions, createServiceAccount } from './control-plane/accounts.js';
import { type AuditedRequest, dropTornLine, readAuditLog } from './control-plane/audit-log.js';
import { boot, type ControlPlaneOptions } from './control-plane/boot.js';
import { compactEtcd } from './control-plane/compaction.js';
import { launch, retryPortRace } from './control-plane/launch.js';
import { Workspace, type Program } from './control-plane/workspace.js';
import { ensureKubePrograms, type KubePrograms } from './programs.js';
import { type ProgramResult, runProgram } from './run-program.js';

export type { Access, AccountOptions, AuditedRequest, ControlPlaneOptions, ProgramResult };

/** A running control plane. `kubeconfig`, `connection` and `client` are an administrator's. */
export interface ControlPlane extends Access {
  readonly client: Client;
  /** A private folder with the data, the keys and each program's log. `stop` removes it. */
  readonly directory: string;
  readonly programs: KubePrograms;
  /** @internal The latest process of each of its programs. */
  processes(): Program[];
  /** Runs kubectl as the administrator. A failing command resolves too, with its exit code. */
  kubectl(args: readonly string[], options?: { readonly input?: string }): Promise<ProgramResult>;
  /** Creates a new ServiceAccount with exactly these rules, in force by the time it resolves. */
  createAccount(options: AccountOptions): Promise<Access>;
  /**
   * The requests answered so far, oldest first, without the API server's own and those that
   * these methods make. A watch counts once, when it starts. Needs the option `auditLog`.
   */
  requests(): Promise<AuditedRequest[]>;
  /** Kills the API server, as a crash would. etcd keeps the data. */
  stopApiServer(): Promise<void>;
  /** Starts the API server again on the same port, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /**
   * Discards etcd's history. The API server's watch cache has a history of its own, so to make
   * old resource versions expire, also restart it or start it with `--watch-cache=false`.
   */
  compact(): Promise<void>;
  /** Ends every program and removes every file. It may be called more than once. */
  stop(): Promise<void>;
}

/**
 * Starts a real etcd and kube-apiserver on free loopback ports, with TLS, authentication and RBAC.
 * The programs come from {@link ensureKubePrograms}. There is no kubelet, so no pod runs.
 *
 * No process or file outlasts `stop`, a failed start or this process, even if it is killed.
 * Ctrl-C in a terminal does not reach the programs, so a handler can still use the cluster.
 *
 * @example
 * ```ts
 * import { leaseRules } from 'stowage/leases';
 * import { startControlPlane } from 'stowage/testing';
 *
 * const plane = await startControlPlane();
 * try {
 *   const account = await plane.createAccount({ namespace: 'ops', name: 'me', rules: leaseRules });
 *   console.log(`KUBECONFIG=${account.kubeconfig}`);
 * } finally {
 *   await plane.stop();
 * }
 * ```
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const programs = await ensureKubePrograms(options);
  const workspace = new Workspace();
  const { directory } = workspace;
  const { etcd, apiServer, extras, admin, ca } = await boot(workspace, programs, options).catch(
    async (error: unknown) => {
      await workspace.close();
      throw error;
    },
  );
  const api = apiServer.endpoint;
  const client = new Client(admin.connection);
  const stopping = new AbortController();

  let apiProgram = apiServer.program;
  const mutex = new KeyedMutex();
  const inTurn = (change: () => Promise<void>): Promise<void> => mutex.run('API server', change);

  return {
    ...admin,
    client,
    directory,
    programs,
    processes: () => [etcd.program, apiProgram, ...extras.map(({ program }) => program)],
    kubectl(args, { input } = {}) {
      // In the environment, because a plugin's name must be the first argument.
      const env = {
        ...process.env,
        KUBECONFIG: admin.kubeconfig,
        KUBECACHEDIR: join(directory, 'kubectl-cache'),
        KUBERC: 'off',
      };
      return runProgram(programs.kubectl, args, { input, env, signal: stopping.signal });
    },
    async createAccount(account) {
      const { namespace, name } = account;
      const user = { token: await createServiceAccount(api, account) };
      const path = join(directory, `${namespace}_${name}.kubeconfig`);
      return writeAccess(path, { server: api.url, ca, namespace, user });
    },
    async requests() {
      if (!options.auditLog) throw new Error('requests() needs the option auditLog: true.');
      return readAuditLog(directory, api);
    },
    stopApiServer: () => inTurn(() => apiProgram.kill()),
    startApiServer: () =>
      inTurn(async () => {
        if (apiProgram.ending() === undefined) return;
        if (options.auditLog) await dropTornLine(directory);
        apiProgram = await retryPortRace(() => launch(workspace, apiServer, stopping.signal));
      }),
    compact: () => compactEtcd(etcd.endpoint),
    async stop() {
      stopping.abort(new Error('The control plane has been stopped.'));
      client.close();
      await workspace.close();
    },
  };
}
