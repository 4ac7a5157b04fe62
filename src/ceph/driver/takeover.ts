import { hashOf, jsonEqual, member, stableJson } from '../../base/json.js';
import { annotated } from '../../drivers/sync/plan-object.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeObject } from '../../kube/object.js';
import { csiDrivers, networkPolicies } from '../../kube/resources.js';
import { APPLIED_HASH } from '../../runtime/apply.js';
import { TLS_VOLUME } from '../render/context.js';
import { SNAPSHOT_METADATA } from '../render/controller-plugin.js';
import type { RenderedCephDriver, Slot } from '../render/driver.js';
import { isReleased, RELEASE_HOLDS } from '../render/released-holds.js';
import { describeDifferences } from './differences.js';
import {
  holdableMembersOf,
  HOLDS,
  KEPT_IMAGES,
  KEPT_SIDECAR,
  POLICIES_WITHHELD,
  storedHoldsOf,
  withHeld,
} from './holds.js';
import type { Hold, Holds } from './holds.js';
import { droppedPrefix, isNamesake, isWorkload, titleOf, type CephWorkload } from './plan-slot.js';
import {
  imagesOf,
  intendedImagesOf,
  keepNewerImages,
  keepOptionOrder,
  runsReleasedSidecar,
} from './running.js';

export interface TakeoverFacts {
  readonly driver: KubeObject;
  readonly rendered: RenderedCephDriver;
  /** What exists under each slot's name. */
  readonly live: ReadonlyMap<Slot, KubeObject | undefined>;
  /** The server's answer to each `dryRunPatch`. */
  readonly defaulted: ReadonlyMap<Slot, KubeObject | ApiError | undefined>;
  /** For a preview: the rendering without the edits that are not in the cluster yet. */
  readonly unedited?: RenderedCephDriver | undefined;
}

export interface Kept {
  /** What to write in the place of the slot's object; `undefined` if that is withheld. */
  readonly desired: KubeObject | undefined;
  /** How it differs from the rendering, and how to end that, in whole sentences. */
  readonly held: readonly string[];
}

/**
 * Keeps what runs where Stowage would render it otherwise. A member of a spec that another operator
 * wrote stays until its inputs change or the user releases it. Pure.
 */
export class Takeover {
  readonly #facts: TakeoverFacts;
  readonly #workloads: readonly CephWorkload[];
  readonly #withholdsPolicies: boolean;

  constructor(facts: TakeoverFacts) {
    const { driver, live } = facts;
    this.#facts = facts;
    this.#workloads = [...live.values()].filter(isWorkload);
    this.#withholdsPolicies =
      !isReleased(driver, networkPolicies.kind) &&
      ![...live].some(([slot, it]) => isPolicyOf(driver, slot, it)) &&
      (this.#workloads.some((it) => !storedHoldsOf(it)) ||
        [...live.values()].some((it) => {
          const mark = it?.metadata.annotations?.[POLICIES_WITHHELD];
          // A CSIDriver may have it from an earlier Driver.
          return mark && (isWorkload(it) || mark === driver.metadata.uid);
        }));
  }

  /**
   * The patch to try out on a workload that another operator wrote last, and else an empty one. Only
   * the server knows its defaults and how it spells quantities.
   */
  dryRunPatch(slot: Slot, object: KubeObject): object[] {
    const live = this.#facts.live.get(slot);
    if (!isWorkload(live) || storedHoldsOf(live) || !this.#mayHold(slot, live)) return [];
    const { wanted } = this.#adapted(slot, object);
    return this.#uneditedMembers(slot, wanted).map((name) => ({
      op: 'add',
      path: `/spec/${name}`,
      value: specMember(wanted, name),
    }));
  }

  keep(slot: Slot, object: KubeObject): Kept {
    const { resource } = slot;
    const title = titleOf(slot);
    const live = this.#facts.live.get(slot);
    const cure = `annotate the Driver with ${RELEASE_HOLDS}=${resource.kind}`;
    if (resource === networkPolicies && this.#withholdsPolicies) {
      const message = live
        ? `${title} is not the Driver's, and is left alone. To replace it, ${cure}.`
        : `${title} is not created, since the Driver was taken over without one. To restrict ingress, ${cure}.`;
      return { desired: undefined, held: [message] };
    }

    const stored = live && storedHoldsOf(live);
    const { wanted, keptImages, keepsSidecar } = this.#adapted(slot, object);
    const remarks = [...keptImages];
    if (keepsSidecar) {
      remarks.push(
        `${title} keeps the sidecar ${SNAPSHOT_METADATA} as it was set up, where Stowage would run it only with a ${TLS_VOLUME} volume, and with the Driver's name as its audience. For that, ${cure}.`,
      );
    }
    const candidates =
      live && this.#mayHold(slot, live) ? (stored ?? this.#find(slot, wanted, live)) : {};
    const standing = Object.entries(candidates).filter(
      ([name, { inputs }]) => inputs === hashOf(specMember(wanted, name) ?? null),
    );
    const changes = standing.map(([, hold]) => hold.changes).join(', ');
    let desired = holding(wanted, Object.fromEntries(standing));
    if (standing.length > 0) {
      remarks.unshift(
        `${title} stays as it was found, where Stowage would ${changes}. For that, ${cure}.`,
      );
    }
    if (isWorkload(desired) && keptImages.length > 0) {
      desired = annotated(desired, { [KEPT_IMAGES]: stableJson(imagesOf(desired)) });
    }
    return { desired, held: remarks };
  }

  /** The object with what it takes from the running workloads, and a remark for each kept image. */
  #adapted(
    slot: Slot,
    object: KubeObject,
  ): { wanted: KubeObject; keptImages: string[]; keepsSidecar: boolean } {
    const live = this.#facts.live.get(slot);
    const withSidecar = this.#withSidecar(slot, object);
    const wanted = structuredClone(this.#marked(withSidecar ?? object));
    const keptImages = isWorkload(wanted) ? this.#followRunning(wanted, live, titleOf(slot)) : [];
    return { wanted, keptImages, keepsSidecar: withSidecar !== undefined };
  }

  /** The CSIDriver bears the mark too, so that it outlasts the deletion of all workloads. */
  #marked(object: KubeObject): KubeObject {
    const bearsMark = isWorkload(object) || object.kind === csiDrivers.kind;
    return bearsMark && this.#withholdsPolicies
      ? annotated(object, { [POLICIES_WITHHELD]: this.#facts.driver.metadata.uid ?? '' })
      : object;
  }

  /** Unlike a hold, this lasts through changes of the template, such as an upgrade's new images. */
  #withSidecar(slot: Slot, object: KubeObject): KubeObject | undefined {
    const live = this.#facts.live.get(slot);
    const { withReleasedSidecar: variant } = slot;
    if (!variant || !isWorkload(live) || !isWorkload(object)) return undefined;
    if (isReleased(this.#facts.driver, slot.resource.kind)) return undefined;
    return runsReleasedSidecar(live, object)
      ? annotated(variant, { [KEPT_SIDECAR]: SNAPSHOT_METADATA })
      : undefined;
  }

  #followRunning(wanted: CephWorkload, live: KubeObject | undefined, title: string): string[] {
    if (isWorkload(live)) {
      const stored = storedHoldsOf(live);
      keepOptionOrder(wanted, withHeld(live, stored ?? {}));
      // If this is what Stowage applied last, any other image is an edit by hand. A held template
      // would hide that the rendering has changed.
      const applied = live.metadata.annotations?.[APPLIED_HASH];
      if (stored && !stored.template && applied === hashOf(holding(wanted, stored))) return [];
    }
    // Only a workload that is gone looks at the others, so that an edit of one does not spread.
    const running = (isWorkload(live) ? [live] : this.#workloads).map(intendedImagesOf);
    return keepNewerImages(wanted, running, this.#facts.rendered.builtInImages).map(
      ({ builtIn, kept, hasVersion }) =>
        `${title} keeps the image ${kept}, which ${hasVersion ? 'is' : 'may be'} newer than the built-in ${builtIn}. To change it, name one in an image set.`,
    );
  }

  #mayHold(slot: Slot, live: KubeObject): boolean {
    if (isReleased(this.#facts.driver, slot.resource.kind)) return false;
    // A CSIDriver outlives its Driver, and the next Driver owes it nothing.
    if (slot.resource === csiDrivers) return this.#workloads.length > 0 || !!storedHoldsOf(live);
    return droppedPrefix(slot.unprefixedAccount, live) === undefined;
  }

  /** The members in which `live` differs from what the server would make of `wanted`. */
  #find(slot: Slot, wanted: KubeObject, live: KubeObject): Holds {
    const outcome = this.#facts.defaulted.get(slot) ?? wanted;
    const holds = this.#uneditedMembers(slot, wanted).flatMap((name): [string, Hold][] => {
      const found = specMember(live, name);
      const changes =
        outcome instanceof ApiError
          ? `send a ${name} in a request that is refused (${outcome.message})`
          : describeDifferences(name, found, specMember(outcome, name));
      const inputs = hashOf(specMember(wanted, name) ?? null);
      return changes && found !== undefined ? [[name, { found, inputs, changes }]] : [];
    });
    return Object.fromEntries(holds);
  }

  /** The members that can be held. What a preview's files change is an edit, and never a hold. */
  #uneditedMembers(slot: Slot, wanted: KubeObject): string[] {
    const before = this.#facts.unedited?.slots.find((it) => titleOf(it) === titleOf(slot)) ?? slot;
    return holdableMembersOf(wanted).filter((name) =>
      jsonEqual(specMember(before.object, name), specMember(slot.object, name)),
    );
  }
}

/** An orphaning delete or a restore drops the owner, so a policy with the rendered spec counts too. */
function isPolicyOf(driver: KubeObject, slot: Slot, live: KubeObject | undefined): boolean {
  if (slot.resource !== networkPolicies || !live) return false;
  const owners = live.metadata.ownerReferences ?? [];
  return (
    owners.some((it) => isNamesake(it, driver)) ||
    jsonEqual(member(live, 'spec'), member(slot.object, 'spec'))
  );
}

/** The object as it is applied under these holds, with their record. */
function holding(object: KubeObject, holds: Holds): KubeObject {
  return Object.keys(holds).length > 0
    ? annotated(withHeld(object, holds), { [HOLDS]: stableJson(holds) })
    : object;
}

function specMember(object: KubeObject | undefined, name: string): unknown {
  return member(member(object, 'spec'), name);
}
