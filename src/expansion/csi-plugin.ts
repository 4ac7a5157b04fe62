import { CsiClient, type CsiClientOptions } from '../csi/client.js';
import type { HandshakeOptions } from '../csi/handshake.js';
import { CsiSession } from '../csi/session.js';
import type { Client } from '../kube/client.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import { capabilityOf } from './csi-capability.js';
import { expandFailure, modifyFailure } from './csi-failures.js';
import { CsiCallMetrics } from './csi-metrics.js';
import { modifySecretOf, readSecret } from './csi-secrets.js';
import { isMigratedTo, translateVolume } from './migration.js';
import {
  VolumePluginError,
  type ExpandRequest,
  type ExpandResult,
  type ModifyRequest,
  type VolumePlugin,
} from './plugin.js';

const LARGEST_CSI_SIZE = 2n ** 63n - 1n;

export interface CsiPluginOptions extends HandshakeOptions, Pick<CsiClientOptions, 'onCall'> {
  /** The driver's unix socket: a path, or a `unix://` address. */
  readonly address: string;
  /** Reads the Secrets that volumes name. Its metrics get `csi_sidecar_operations_seconds`. */
  readonly client: Client;
  /** The deadline of each call, including any wait for a driver that is away. Default: 10 s. */
  readonly timeoutMs?: number;
  /** Adds the claim's and the volume's names to the parameters of `modify`. Default: false. */
  readonly extraModifyMetadata?: boolean;
}

/**
 * Grows and modifies the volumes of one CSI driver, and grows the in-tree volumes migrated to it.
 * After a restart of the driver it asks again what that can do, and never calls one of another name.
 */
export interface CsiPlugin extends VolumePlugin {
  /** Whether the driver could expand volumes when it last answered, if only on the node. */
  readonly canExpand: boolean;
  /** Whether the driver could modify volumes when it last answered. */
  readonly canModify: boolean;
  modify(request: ModifyRequest): Promise<void>;
  /** Closes the socket. Call it once the controllers have stopped. */
  close(): void;
}

/**
 * Waits until the driver at `address` is ready, and asks for its name and abilities.
 * `signal` ends only this wait.
 *
 * @throws UserError if the socket does not answer in time, or the driver can neither expand nor
 * modify volumes.
 *
 * @example
 * ```ts
 * import type { Client } from 'stowage';
 * import { connectCsiPlugin } from 'stowage/expansion';
 *
 * async function describeDriver(client: Client): Promise<void> {
 *   const plugin = await connectCsiPlugin({ address: '/csi/csi.sock', client });
 *   console.log(plugin.name, plugin.canExpand, plugin.canModify);
 *   plugin.close();
 * }
 * ```
 */
export async function connectCsiPlugin(options: CsiPluginOptions): Promise<CsiPlugin> {
  const { address, client, timeoutMs = 10_000, onCall } = options;
  const metrics = new CsiCallMetrics(client.metrics);
  const csi = new CsiClient({
    address,
    timeoutMs,
    onCall(call) {
      metrics.record(call);
      onCall?.(call);
    },
  });
  try {
    const session = await CsiSession.start(csi, { ...options, timeoutMs });
    metrics.nameDriver(session.driver.name);
    return new ConnectedPlugin(csi, session, options);
  } catch (error) {
    csi.close();
    throw error;
  }
}

class ConnectedPlugin implements CsiPlugin {
  readonly name: string;
  readonly #csi: CsiClient;
  readonly #session: CsiSession;
  readonly #options: CsiPluginOptions;

  constructor(csi: CsiClient, session: CsiSession, options: CsiPluginOptions) {
    this.name = session.driver.name;
    this.#csi = csi;
    this.#session = session;
    this.#options = options;
  }

  get nodeOnly(): boolean {
    return this.#session.driver.expansion === 'node-only';
  }

  get canExpand(): boolean {
    return this.#session.driver.expansion !== 'none';
  }

  get canModify(): boolean {
    return this.#session.driver.modify;
  }

  supports(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
    return volume.spec?.csi?.driver === this.name || isMigratedTo(this.name, volume, claim);
  }

  async expand(request: ExpandRequest): Promise<ExpandResult> {
    const { targetBytes, signal, fence } = request;
    if (targetBytes > LARGEST_CSI_SIZE) {
      throw new VolumePluginError('infeasible', 'CSI cannot express a size of 8Ei or more');
    }
    const migrated = !request.volume.spec?.csi;
    const volume = migrated ? translateVolume(this.name, request.volume) : request.volume;

    const { driver, callOptions } = await this.#session.reach(signal).catch((error: unknown) => {
      throw expandFailure(error);
    });
    if (driver.expansion === 'none') throw this.#notOffered('expand');
    if (driver.expansion === 'node-only') {
      return { capacityBytes: targetBytes, nodeExpansionRequired: true };
    }

    const source = volume.spec?.csi;
    const secrets = await readSecret(
      this.#options.client,
      source?.controllerExpandSecretRef,
      signal,
    );
    fence.check();
    try {
      const { capacityBytes, nodeExpansionRequired } = await this.#csi.controllerExpandVolume(
        {
          volumeId: source?.volumeHandle,
          capacityRange: { requiredBytes: targetBytes },
          secrets,
          volumeCapability: capabilityOf(volume, driver.singleNodeMultiWriter),
        },
        { ...callOptions, migrated },
      );
      return { capacityBytes, nodeExpansionRequired };
    } catch (error) {
      throw expandFailure(error, secrets);
    }
  }

  async modify({ claim, volume, parameters, signal, fence }: ModifyRequest): Promise<void> {
    const volumeId = volume.spec?.csi?.volumeHandle;
    if (volumeId === undefined) {
      const message = `${volume.metadata.name} is an in-tree volume, and classes apply only to CSI volumes`;
      throw new VolumePluginError('infeasible', message);
    }
    const { driver, callOptions } = await this.#session.reach(signal).catch((error: unknown) => {
      throw modifyFailure(error);
    });
    if (!driver.modify) throw this.#notOffered('modify');

    const { client, extraModifyMetadata } = this.#options;
    const mutableParameters = {
      ...parameters,
      ...(extraModifyMetadata && {
        'csi.storage.k8s.io/pvc/name': claim.metadata.name,
        'csi.storage.k8s.io/pvc/namespace': claim.metadata.namespace ?? '',
        'csi.storage.k8s.io/pv/name': volume.metadata.name,
      }),
    };
    const secrets = await readSecret(client, modifySecretOf(volume), signal);
    fence.check();
    try {
      await this.#csi.controllerModifyVolume({ volumeId, secrets, mutableParameters }, callOptions);
    } catch (error) {
      throw modifyFailure(error, secrets);
    }
  }

  close(): void {
    this.#csi.close();
  }

  /** Not final: the driver may have lost the ability in a restart, with a call under way. */
  #notOffered(action: 'expand' | 'modify'): VolumePluginError {
    const message = `the CSI driver ${this.name} cannot ${action} volumes; turn that on in the driver`;
    return new VolumePluginError('stalled', message, { reason: 'Unimplemented' });
  }
}
