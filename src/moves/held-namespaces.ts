import { namespaces, type Namespace } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { HAS_HOLDS } from './hold.js';

/** The Namespaces that the hold's policy looks at. */
export function heldNamespaces({ informers }: Runtime): Informer<Namespace> {
  return informers.get(namespaces, { labelSelector: `${HAS_HOLDS}=true` });
}
