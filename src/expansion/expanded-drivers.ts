import { messageOf, UserError } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { CsiPlugin } from './csi-plugin.js';
import type { ExpandControllerOptions } from './expand-controller.js';
import { resizerLeaseName } from './lease-name.js';
import { findClassVersion, type ClassVersion } from './modify/class-version.js';
import { isForbidden } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { ElectionSettings } from '../leases/election.js';
import type { PendingGroup } from '../operator/options.js';
import type { ControllerFactory } from '../operator/term.js';

export interface ExpansionSettings {
  readonly timeoutMs: number;
  /** For the controllers of each driver. */
  readonly tuning: Omit<ExpandControllerOptions, 'plugins'>;
  readonly extraModifyMetadata?: boolean;
  /** Whether to apply VolumeAttributesClasses where the server has the kind. Default: true. */
  readonly modify?: boolean | undefined;
  /** The Lease's name follows from the driver's. */
  readonly election: Omit<ElectionSettings, 'name'> | undefined;
}

/** The CSI drivers that this process is the resizer of. */
export class ExpandedDrivers {
  readonly #plugins: CsiPlugin[] = [];
  readonly #client: Client;
  readonly #log: Logger;
  readonly #settings: ExpansionSettings;

  constructor(client: Client, log: Logger, settings: ExpansionSettings) {
    this.#client = client;
    this.#log = log;
    this.#settings = settings;
  }

  /** Other controllers do not wait for the socket: one of them may be installing its driver. */
  groupFor(address: string): PendingGroup {
    return async (signal) => {
      const { election } = this.#settings;
      const plugin = await this.#connect(address, signal);
      return {
        controllers: await this.#controllersFor(plugin, signal),
        leaderElection: election && { ...election, name: resizerLeaseName(plugin.name) },
      };
    };
  }

  close(): void {
    for (const plugin of this.#plugins) plugin.close();
  }

  async #connect(address: string, signal: AbortSignal): Promise<CsiPlugin> {
    const { connectCsiPlugin } = await import('./csi-plugin.js');
    const { timeoutMs, extraModifyMetadata } = this.#settings;
    const plugin = await connectCsiPlugin({
      address,
      client: this.#client,
      timeoutMs,
      extraModifyMetadata,
      signal,
      onWait: (reason) => this.#log.info({}, reason),
    });
    const isRepeat = this.#plugins.some(({ name }) => name === plugin.name);
    this.#plugins.push(plugin);
    if (isRepeat) {
      throw new UserError(`two --csi-address flags lead to ${plugin.name}; give each driver once`);
    }
    return plugin;
  }

  async #controllersFor(plugin: CsiPlugin, signal: AbortSignal): Promise<ControllerFactory[]> {
    const { ExpandController, ModifyController } = await import('./index.js');
    const options = {
      ...this.#settings.tuning,
      plugins: [plugin],
      // Dashboards and alerts know the queue and the Events by external-resizer's names.
      name: `${plugin.name}-pvc`,
      eventSource: `external-resizer ${plugin.name}`,
    };
    const controllers: ControllerFactory[] = [];
    if (plugin.canExpand) controllers.push((runtime) => new ExpandController(runtime, options));
    const classVersion = plugin.canModify && (await this.#classVersion(signal));
    if (classVersion) {
      controllers.push((runtime) => new ModifyController(runtime, { ...options, classVersion }));
    }
    if (controllers.length === 0) {
      throw new UserError(
        `${plugin.name} can only modify volumes, and VolumeAttributesClasses are not available; turn them on, or run no resizer`,
      );
    }
    return controllers;
  }

  /** The version to read VolumeAttributesClasses at. Their lack is no reason not to expand. */
  async #classVersion(signal: AbortSignal): Promise<ClassVersion | undefined> {
    if (this.#settings.modify === false) return undefined;
    const found = await findClassVersion(this.#client, signal);
    if (typeof found === 'string') return found;
    const fields = { error: messageOf(found) };
    if (isForbidden(found)) this.#log.error(fields, 'VolumeAttributesClasses are not applied');
    else this.#log.info(fields, 'this Kubernetes has no VolumeAttributesClasses to apply');
    return undefined;
  }
}
