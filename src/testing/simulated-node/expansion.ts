import { randomBytes } from 'node:crypto';
import { timestamp } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { CsiClient } from '../../csi/client.js';
import { classifyError } from '../../csi/errors.js';
import { capacityOf, EXPANSION_CONDITIONS, stateOf } from '../../claims/claim.js';
import type { Client } from '../../kube/client.js';
import { keyOf } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import {
  events,
  persistentVolumeClaims,
  persistentVolumes,
  type PersistentVolumeClaim as Claim,
} from '../../kube/resources.js';
import { eventAbout, type EventReport } from '../../runtime/events.js';
import type { FileSystemTraits } from '../file-system.js';

const CALL_TIMEOUT_MS = 120_000;
const RETRY_DELAY_MS = 1000;

export interface DriverSocket {
  readonly name: string;
  readonly address: string;
  /** The volume's true size. Default: what its PersistentVolume says. */
  sizeOf?(volumeId: string): bigint;
  /** How the file system on the volume behaves. Default: ideally. */
  traitsOf?(volumeId: string): FileSystemTraits | undefined;
}

interface NodeExpanderOptions {
  readonly client: Client;
  readonly nodeName: string;
  readonly drivers: readonly DriverSocket[];
  readonly signal: AbortSignal;
  readonly onError: (error: unknown) => void;
}

/**
 * Kubelet's side of expansion. Unlike kubelet, it retries at a fixed pace, sends no secrets or
 * volume capability, and does not repeat a finished expansion for a ReadWriteMany claim.
 */
export class NodeExpander {
  readonly #options: NodeExpanderOptions;
  readonly #drivers: Map<string, CsiClient>;
  readonly #inFlight = new Map<string, Promise<void>>();
  readonly #retryAt = new Map<string, number>();

  constructor(options: NodeExpanderOptions) {
    this.#options = options;
    this.#drivers = new Map(
      options.drivers.map(({ name, address }) => [
        name,
        new CsiClient({ address, timeoutMs: CALL_TIMEOUT_MS }),
      ]),
    );
  }

  /** Expands a mounted claim if that is the node's turn, in the background. */
  consider(claim: Claim): void {
    const { client, onError } = this.#options;
    const key = keyOf(claim);
    const isResting = client.clock.monotonic() < (this.#retryAt.get(key) ?? 0);
    if (!isNodesTurn(claim) || isResting || this.#inFlight.has(key)) return;
    const attempt = this.#expand(claim).catch(onError);
    this.#inFlight.set(
      key,
      attempt.finally(() => this.#inFlight.delete(key)),
    );
  }

  /** Call it after the signal has aborted. */
  async close(): Promise<void> {
    await Promise.all(this.#inFlight.values());
    for (const driver of this.#drivers.values()) driver.close();
  }

  async #expand(seen: Claim): Promise<void> {
    const { client, signal } = this.#options;
    const name = seen.spec?.volumeName ?? '';
    const { spec } = await client.get(persistentVolumes, { name }, { signal });
    const driver = this.#drivers.get(spec?.csi?.driver ?? '');
    const volumeSize = spec?.capacity?.storage ?? '0';
    // The trigger is the volume's size, never the request.
    const hasRisen = parseQuantity(volumeSize) > capacityOf(seen).bytes;
    if (!driver || !hasRisen) return;

    const target = seen.status?.allocatedResources?.storage ?? volumeSize;
    const claim = await this.#writeStatus(
      seen,
      stateOf(seen) ? inState('NodeResizeInProgress') : {},
    );
    try {
      const request = {
        volumeId: spec?.csi?.volumeHandle,
        volumePath: `/simulated/${name}`,
        capacityRange: { requiredBytes: parseQuantity(target) },
      };
      await driver.nodeExpandVolume(request, { signal });
    } catch (error) {
      this.#retryAt.set(keyOf(claim), client.clock.monotonic() + RETRY_DELAY_MS);
      return this.#recordFailure(claim, target, error);
    }
    await this.#writeStatus(claim, {
      ...inState(null),
      capacity: { storage: target },
      conditions: conditionsWithout(claim, EXPANSION_CONDITIONS),
    });
    await this.#recordEvent(claim, 'Normal', 'FileSystemResizeSuccessful', `Expanded to ${target}`);
  }

  async #recordFailure(claim: Claim, target: string, error: unknown): Promise<void> {
    const errorClass = classifyError(error);
    if (errorClass === 'uncertain') return;
    const message = messageOf(error);
    // Without the fields of recovery, as before Kubernetes 1.32, kubelet leaves only an Event.
    if (!stateOf(claim)) return this.#recordEvent(claim, 'Warning', 'VolumeResizeFailed', message);
    const earlier = claim.status?.conditions?.find(({ type }) => type === 'NodeResizeError');
    const request = claim.spec?.resources?.requests?.storage ?? target;
    const isOverruled = earlier !== undefined && parseQuantity(request) !== parseQuantity(target);
    const lastTransitionTime =
      earlier?.lastTransitionTime ?? timestamp(this.#options.client.clock.now());
    await this.#writeStatus(claim, {
      ...(errorClass === 'infeasible' || isOverruled ? inState('NodeResizeInfeasible') : {}),
      conditions: [
        ...conditionsWithout(claim, ['NodeResizeError']),
        { type: 'NodeResizeError', status: 'True', message, lastTransitionTime },
      ],
    });
    if (earlier?.message === message) return;
    await this.#recordEvent(claim, 'Warning', 'VolumeResizeFailed', message);
  }

  /** Guarded by the claim's version: after a conflict, the next look starts afresh. */
  #writeStatus({ metadata }: Claim, status: object): Promise<Claim> {
    const { client, signal } = this.#options;
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status };
    return client.patch(persistentVolumeClaims, metadata, patch, { subresource: 'status', signal });
  }

  async #recordEvent(
    claim: Claim,
    type: EventReport['type'],
    reason: string,
    text: string,
  ): Promise<void> {
    const { client, nodeName, signal } = this.#options;
    const component = 'simulated-kubelet';
    const report = { type, reason, message: `${text} (simulated node)`, component };
    const event = eventAbout(claim, report, randomBytes(8).toString('hex'), client.clock.now());
    await client.create(events, { ...event, source: { component, host: nodeName } }, { signal });
  }
}

function isNodesTurn(claim: Claim): boolean {
  const state = stateOf(claim);
  // With neither state nor allocation, kubelet assumes a resizer from before those fields.
  if (state === undefined) return claim.status?.allocatedResources?.storage === undefined;
  return state === 'NodeResizePending' || state === 'NodeResizeInProgress';
}

function inState(state: string | null): object {
  return { allocatedResourceStatuses: { storage: state } };
}

function conditionsWithout(claim: Claim, types: readonly string[]): object[] {
  return claim.status?.conditions?.filter(({ type }) => !types.includes(type)) ?? [];
}
