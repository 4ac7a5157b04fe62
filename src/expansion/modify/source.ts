import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim, VolumeAttributesClass } from '../../kube/resources.js';
import type { Informer } from '../../runtime/informer.js';
import { wakeOn, type Source } from '../../runtime/source.js';
import { claimNamedBy, type Caches } from '../caches.js';
import { classFieldsOf, isChangingClass } from './fields.js';

const BY_CLASS = 'changing-to-class';

/**
 * Gives the claims whose class is changing: when one is edited, when its volume is bound to it, and
 * when a class that it needs appears. The controller's own writes, and expansion's, wake nothing.
 */
export function changingClaims(caches: Caches, classes: Informer<VolumeAttributesClass>): Source[] {
  const { claims, volumes } = caches;
  claims.addIndex(BY_CLASS, (claim) => {
    if (!isChangingClass(claim)) return [];
    const { wanted, target } = classFieldsOf(claim);
    return [...new Set([wanted, target])].filter((name) => name !== undefined);
  });
  return [
    wakeOn(claims, {
      keys: keyIfChanging,
      when: (claim, previous) =>
        classFieldsOf(claim).wanted !== classFieldsOf(previous).wanted ||
        isChangingClass(claim) !== isChangingClass(previous),
    }),
    // The watches are independent, so a claim can be seen before its volume.
    wakeOn(volumes, {
      keys: (volume) => keyIfChanging(claimNamedBy(caches, volume)),
      when: (volume, previous) => volume.spec?.claimRef?.uid !== previous.spec?.claimRef?.uid,
    }),
    wakeOn(classes, {
      keys: ({ metadata: { name } }) =>
        classes.get(name) ? claims.byIndex(BY_CLASS, name).map(keyOf) : [],
      // A class's driver and parameters are immutable.
      when: () => false,
    }),
  ];
}

function keyIfChanging(claim: PersistentVolumeClaim | undefined): string[] {
  return claim && isChangingClass(claim) ? [keyOf(claim)] : [];
}
