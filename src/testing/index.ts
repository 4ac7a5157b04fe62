export { type CodeName, CsiError } from '../csi/errors.js';
export {
  type Access,
  type AccountOptions,
  type AuditedRequest,
  type ControlPlane,
  type ControlPlaneOptions,
  type ProgramResult,
  startControlPlane,
} from './control-plane.js';
export { installCrds } from './install-crds.js';
export { waitForCondition, type WaitForConditionOptions } from './wait-for-condition.js';
export {
  type EndFault,
  type FaultProxy,
  type FaultProxyOptions,
  startFaultProxy,
} from './fault-proxy.js';
export type { CannedAnswer, FaultScope, ProxiedRequest } from './fault-proxy/faults.js';
export { ManualClock, type ManualClockOptions } from './manual-clock.js';
export { ensureKubePrograms, type KubePrograms, type KubeProgramsOptions } from './programs.js';
export {
  type ScriptScope,
  startTestDriver,
  type TestDriver,
  type TestDriverOptions,
} from './csi-driver.js';
export {
  failAfterEffect,
  failWith,
  holdCalls,
  type CallGate,
  type CsiAnswer,
  type CsiCall,
  type CsiHandler,
  type CsiMethod,
  type CsiRequest,
} from './csi-driver/script.js';
export {
  type SimulatedNode,
  type SimulatedNodeOptions,
  startSimulatedNode,
} from './simulated-node.js';
export type { KubeletEndpoint } from './simulated-node/kubelet.js';
export type { SimulatedFileSystem, SimulatedUse } from './simulated-node/volumes.js';
export type { TestDriverCapabilities } from './csi-driver/behaviour.js';
export type { VolumeTraits } from './csi-driver/volumes.js';
