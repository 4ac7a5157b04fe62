import { ApiError } from '../../kube/api-error.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { deployments, nodes } from '../../kube/resources.js';
import type { DisabledFeature } from '../optional-kinds.js';
import { objectNames } from '../render/context.js';
import { claimantOf } from '../render/csi-driver.js';
import { renderCephDriver, type Slot } from '../render/driver.js';
import type { Driver } from '../schema/driver.js';
import { dryRunsFor, type Claim, type DriverState } from './plan-driver.js';
import { readRenderFacts, type Answer, type InputReader } from './render-facts.js';

/** Where a Driver's state comes from: the operator's caches, or a preview's files and cluster. */
export interface DriverReader extends InputReader {
  /** An object that the operator writes. */
  live<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Answer<T | undefined>;
  nodeCount(): Answer<number | undefined>;
  disabledIn(namespace: string): Answer<readonly DisabledFeature[]>;
  /** The CSIDriver of this name, or the one that is about to be written. */
  csiDriver(name: string): Answer<KubeObject | undefined>;
  watches(namespace: string): boolean;
  /** A "no" gives the Driver's CSIDriver away, so it must not come from a cache. */
  hasDriver(ref: ObjectRef): Promise<boolean>;
  /** What the server would make of this JSON patch. */
  dryRun(slot: Slot, patch: object[]): Answer<KubeObject | undefined>;
}

/** Reads all that `planCephDriver` needs. It writes nothing. */
export async function readDriverState(
  reader: DriverReader,
  driver: Driver,
  unedited?: DriverState['unedited'],
): Promise<DriverState> {
  const { namespace = '', name } = driver.metadata;
  const disabled = await reader.disabledIn(namespace);
  const isOff = ({ kind }: Resource): boolean => disabled.some((it) => it.kind === kind);
  const { facts, missingImageSets } = await readRenderFacts(reader, driver);
  const controller = { namespace, name: objectNames(name).controller };
  // Without the nodes, the number of replicas stays.
  const nodeCount = isOff(nodes)
    ? (await reader.live(deployments, controller))?.spec?.replicas
    : await reader.nodeCount();
  const rendered = renderCephDriver({ ...facts, nodeCount });

  const live = new Map<Slot, KubeObject | undefined>();
  const failures = new Map<Slot, unknown>();
  for (const slot of rendered.slots.filter(({ resource }) => !isOff(resource))) {
    try {
      live.set(slot, await reader.live(slot.resource, slot.ref));
    } catch (error) {
      failures.set(slot, error);
    }
  }
  // After the objects, so that a write is never guarded by a later version than the claim's.
  const claim = await readClaim(reader, driver);

  const defaulted = new Map<Slot, KubeObject | ApiError | undefined>();
  const inputs = { driver, rendered, unedited, disabled, missingImageSets };
  const state = { ...inputs, claim, live, defaulted, failures };
  for (const { slot, patch } of dryRunsFor(state)) {
    try {
      defaulted.set(slot, await reader.dryRun(slot, patch));
    } catch (error) {
      // Held all the same, so that mending the setting counts as a change of the inputs.
      if (error instanceof ApiError && error.code === 422) defaulted.set(slot, error);
      else failures.set(slot, error);
    }
  }
  return state;
}

async function readClaim(reader: DriverReader, { metadata }: Driver): Promise<Claim> {
  const csiDriver = await reader.csiDriver(metadata.name);
  if (!csiDriver) return { is: 'free' };
  const claimant = claimantOf(csiDriver);
  if (!claimant) return { is: 'unnamed' };
  if (keyOf(claimant) === keyOf(metadata)) return { is: 'ours' };
  if (!reader.watches(claimant.namespace ?? '')) return { is: 'unwatched', claimant };
  return { is: (await reader.hasDriver(claimant)) ? 'taken' : 'abandoned', claimant };
}
