import type { KubeObject } from '../../kube/object.js';
import { volumeAttributesClasses } from '../../kube/resources.js';
import type { AnyInformer, Informer } from '../../runtime/informer.js';
import { OptionalInformer } from '../../runtime/optional-informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { DriverKind } from '../manifests/kinds.js';
import { ownedSelector, ownerKey, ownerOf, type Owner } from './ownership.js';

/** A built-in kind comes only with an upgrade of the cluster. */
const RECHECK_MS = 5 * 60_000;

/** The objects that have an owner, by kind. */
export class OwnedCaches {
  readonly kinds: readonly DriverKind[];
  readonly informers: readonly AnyInformer[];
  readonly #byKind: ReadonlyMap<DriverKind, Informer<KubeObject> | OptionalInformer<KubeObject>>;

  /** @param onPresence Called when a kind has come or gone. */
  constructor(runtime: Runtime, kinds: readonly DriverKind[], onPresence: () => void) {
    const selection = { labelSelector: ownedSelector };
    const optional = ({ resource, versions }: DriverKind): OptionalInformer<KubeObject> => {
      const watchesCrd = resource !== volumeAttributesClasses;
      const options = { ...selection, versions, watchesCrd, recheckMs: RECHECK_MS };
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

  ownedBy(owner: Owner, kind: DriverKind): KubeObject[] {
    const cache = this.of(kind);
    cache?.addIndex('owner', (object) => {
      const marked = ownerOf(object);
      return marked ? [ownerKey(marked)] : [];
    });
    return cache?.byIndex('owner', ownerKey(owner)) ?? [];
  }
}
