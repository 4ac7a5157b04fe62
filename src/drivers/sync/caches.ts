import { UserError } from '../../base/errors.js';
import type { KubeObject } from '../../kube/object.js';
import { resourceName } from '../../kube/resource.js';
import type { AnyInformer, Informer } from '../../runtime/informer.js';
import { OptionalInformer } from '../../runtime/optional-informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { DriverKind } from '../manifests/kinds.js';
import { ownedSelector, ownerKey, ownerOf, type Owner } from './ownership.js';

/** A built-in kind comes only with an upgrade of the cluster, and a right with one of the roles. */
const RECHECK_MS = 5 * 60_000;

/** The objects that have an owner, by kind. */
export class OwnedCaches {
  readonly kinds: readonly DriverKind[];
  readonly informers: readonly AnyInformer[];
  readonly #byKind: ReadonlyMap<DriverKind, Informer<KubeObject> | OptionalInformer<KubeObject>>;

  /** @param onPresence Called when a kind has come or gone. */
  constructor(runtime: Runtime, kinds: readonly DriverKind[], onPresence: () => void) {
    const selection = { labelSelector: ownedSelector };
    const optional = (kind: DriverKind): OptionalInformer<KubeObject> => {
      const { resource, versions, isCustom: watchesCrd, toleratesForbidden } = kind;
      const options = {
        ...selection,
        versions,
        watchesCrd,
        toleratesForbidden,
        recheckMs: RECHECK_MS,
      };
      const informer = new OptionalInformer(runtime, resource, options);
      informer.onToggle(onPresence);
      return informer;
    };
    this.#byKind = new Map(
      kinds.map((kind) => [
        kind,
        kind.isOptional ? optional(kind) : runtime.informers.get(kind.resource, selection),
      ]),
    );
    this.kinds = [...this.#byKind.keys()];
    this.informers = [...this.#byKind.values()];
  }

  /** `undefined` while the cluster lacks the kind, and for one that is not cached. */
  of(kind: DriverKind): Informer<KubeObject> | undefined {
    const cache = this.#byKind.get(kind);
    return cache instanceof OptionalInformer ? cache.current : cache;
  }

  /** @throws UserError if the cluster has the kind, and we may not watch it. */
  checkAllowed(kind: DriverKind): void {
    const cache = this.#byKind.get(kind);
    if (!(cache instanceof OptionalInformer) || cache.unavailable !== 'forbidden') return;
    throw new UserError(
      `Stowage may not list and watch ${resourceName(kind.resource)}, so it applies no ${kind.resource.kind}; upgrade its roles, which it notices within five minutes`,
    );
  }

  ownedBy(owner: Owner, kind: DriverKind): KubeObject[] {
    const cache = this.of(kind);
    cache?.addIndex('owner', (object) => {
      const marked = ownerOf(object);
      return marked ? [ownerKey(marked)] : [];
    });
    return cache?.byIndex('owner', ownerKey(owner)) ?? [];
  }
}
