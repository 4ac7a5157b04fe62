import {
  ControllerServiceCapability_RPC_Type as ControllerCapability,
  NodeServiceCapability_RPC_Type as NodeCapability,
  PluginCapability_Service_Type as PluginService,
} from '../../csi/csi_pb.js';
import { CsiError } from '../../csi/errors.js';
import type { CsiAnswer, CsiMethod, CsiRequest } from './script.js';
import type { VolumeFiles } from './volumes.js';

export interface TestDriverCapabilities {
  /** Whether it advertises a controller service. Default: true. */
  readonly controllerService?: boolean;
  /** Default: true. Without it the driver is node-only, and `NodeExpandVolume` grows the file. */
  readonly controllerExpand?: boolean;
  /** Default: true. */
  readonly nodeExpand?: boolean;
  /** Default: false. */
  readonly modify?: boolean;
  /** Default: false. */
  readonly singleNodeMultiWriter?: boolean;
  /** Whether `ControllerExpandVolume` asks for kubelet to finish the job. Default: false. */
  readonly nodeExpansionRequired?: boolean;
}

type Behaviour = { [M in CsiMethod]: (request: CsiRequest<M>) => CsiAnswer<M> };

/** What the test driver does with a call that no script takes. */
export function defaultBehaviour(
  name: string,
  volumes: VolumeFiles,
  {
    controllerService = true,
    controllerExpand = true,
    nodeExpand = true,
    modify = false,
    singleNodeMultiWriter = false,
    nodeExpansionRequired = false,
  }: TestDriverCapabilities,
): Behaviour {
  return {
    GetPluginInfo: () => ({ name, vendorVersion: 'test' }),
    GetPluginCapabilities: () => ({
      capabilities: advertise('service', [[controllerService, PluginService.CONTROLLER_SERVICE]]),
    }),
    Probe: () => ({ ready: { value: true } }),
    ControllerGetCapabilities: () => ({
      capabilities: advertise('rpc', [
        [controllerExpand, ControllerCapability.EXPAND_VOLUME],
        [modify, ControllerCapability.MODIFY_VOLUME],
        [singleNodeMultiWriter, ControllerCapability.SINGLE_NODE_MULTI_WRITER],
      ]),
    }),
    ControllerExpandVolume({ volumeId, capacityRange }) {
      requireCapability(controllerExpand);
      const capacityBytes = volumes.grow(volumeId, capacityRange?.requiredBytes ?? 0n);
      return { capacityBytes, nodeExpansionRequired };
    },
    ControllerModifyVolume({ volumeId }) {
      requireCapability(modify);
      // A file has nothing to modify, but it has to exist.
      volumes.sizeOf(volumeId);
      return {};
    },
    NodeGetCapabilities: () => ({
      capabilities: advertise('rpc', [
        [nodeExpand, NodeCapability.EXPAND_VOLUME],
        [singleNodeMultiWriter, NodeCapability.SINGLE_NODE_MULTI_WRITER],
      ]),
    }),
    NodeExpandVolume({ volumeId, capacityRange }) {
      requireCapability(nodeExpand);
      const requiredBytes = capacityRange?.requiredBytes ?? 0n;
      if (!controllerExpand) return { capacityBytes: volumes.grow(volumeId, requiredBytes) };
      const capacityBytes = volumes.sizeOf(volumeId);
      if (requiredBytes > capacityBytes) {
        throw new CsiError('OutOfRange', `the device has only ${capacityBytes} bytes`);
      }
      return { capacityBytes };
    },
  };
}

function advertise<Case extends string, Type>(
  kind: Case,
  offers: [isOffered: boolean, type: Type][],
): { type: { case: Case; value: { type: Type } } }[] {
  return offers
    .filter(([isOffered]) => isOffered)
    .map(([, type]) => ({ type: { case: kind, value: { type } } }));
}

function requireCapability(isOffered: boolean): void {
  if (!isOffered) throw new CsiError('Unimplemented', 'the driver does not offer this call');
}
