import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { AnyInformer, Informer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { DriverKind } from '../manifests/kinds.js';
import { ownedSelector, ownerKey, ownerOf, type Owner } from './ownership.js';
import { OptionalInformer } from './optional.js';

/** The objects that have an owner, by kind. */
export class OwnedCaches {
  readonly kinds: readonly DriverKind[];
  readonly informers: readonly AnyInformer[];
  readonly #byKind: ReadonlyMap<DriverKind, Informer<KubeObject> | OptionalInformer>;

  /** @param onPresence Called when a kind has come or gone. */
  constructor(runtime: Runtime, kinds: readonly DriverKind[], onPresence: () => void) {
    this.#byKind = new Map(
      kinds.map((kind) => [
        kind,
        kind.isOptional
          ? new OptionalInformer(runtime, kind, onPresence)
          : runtime.informers.get(kind.resource, { labelSelector: ownedSelector }),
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

  serves({ group, kind }: Resource): boolean {
    return this.kinds.some(
      (kept) => kept.resource.group === group && kept.resource.kind === kind && this.of(kept),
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
