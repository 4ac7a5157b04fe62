import type { Logger } from '../base/logger.js';
import type { Client, FieldValidation } from '../kube/client.js';
import type { ElectionSettings } from '../leases/election.js';
import type { MemberLeaseOptions } from '../leases/member-lease.js';
import type { ControllerFactory } from './term.js';

/** Controllers that start and stop together. */
export interface ControllerGroup {
  readonly controllers: readonly ControllerFactory[];
  /**
   * Work only while holding a Lease, by default the one with the operator's name in its namespace.
   * Without this, every replica works.
   */
  readonly leaderElection?: boolean | Partial<Omit<ElectionSettings, 'identity'>> | undefined;
}

export type PendingGroup = (signal: AbortSignal) => Promise<ControllerGroup>;

export interface MembershipSettings extends Pick<
  MemberLeaseOptions,
  'durationMs' | 'renewIntervalMs'
> {
  /** Default: `stowage.dev/member-of`, with the operator's name. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
  /** How often dead replicas' Leases are collected. Default: 15 s. */
  readonly collectPeriodMs?: number | undefined;
}

export interface OperatorOptions extends ControllerGroup {
  /** A DNS label. It names the operator's Leases, and the default client's field manager. */
  readonly name: string;
  /**
   * Further controllers, each group with an election of its own or with none. A group that needs
   * time to be set up is a function; the others do not wait for it.
   */
  readonly groups?: readonly (ControllerGroup | PendingGroup)[] | undefined;
  /** Publish a Lease for this replica, collect those of dead ones, and watch who is alive. */
  readonly membership?: boolean | MembershipSettings | undefined;
  /** Default: one that finds its cluster as kubectl does. */
  readonly client?: Client | undefined;
  /** For the default client. `Strict` refuses a write with a misspelt field. Default: `Ignore`. */
  readonly fieldValidation?: FieldValidation | undefined;
  /** Where the Leases are. Default: the connection's namespace. */
  readonly namespace?: string | undefined;
  /** A DNS name that no other replica has. Default: the host's name and a random suffix. */
  readonly identity?: string | undefined;
  /** Where to serve `/metrics`, `/healthz` and `/readyz`, such as `:8080`. Default: nowhere. */
  readonly httpEndpoint?: string | undefined;
  /** False serves none. Default: `/metrics`. */
  readonly metricsPath?: string | false | undefined;
  /** @internal The CSI sidecars leave the label of `leader_election_master_status` empty. */
  readonly hasNamelessElectionMetric?: boolean;
  /** Work still going on this long after the stop is aborted. Default: 20 s. */
  readonly drainTimeoutMs?: number | undefined;
  readonly log?: Logger | undefined;
  /** Default: SIGTERM, SIGINT and SIGHUP. */
  readonly signal?: AbortSignal | undefined;
}
