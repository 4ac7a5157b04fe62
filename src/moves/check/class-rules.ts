// Whether the new class can make the volume, and how that will differ from the old one.
import { nearest } from '../../base/text.js';
import type { StorageClass } from '../../kube/resources.js';
import type { Finding } from '../kind.js';
import { ownPolicyOf } from '../volume-marks.js';
import { changeOf, nextClassOf, nextVolumeOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';

/** The provisioner fills these in from the claim of the copy, and the volume keeps the result. */
const OF_THE_CLAIM = /\$\{\.?pvc\.(name\}|(annotations|labels)[^}]*\}?)/i;

export function whyNoClass(facts: CheckFacts): Finding | undefined {
  const { storageClassName: name } = nextVolumeOf(facts);
  if (name === '') {
    return finding(
      'ClassNotFound',
      `The claim ${facts.claim.metadata.name} has no StorageClass that could make a new volume.`,
      'Name a class for the move.',
    );
  }
  const storageClass = nextClassOf(facts);
  if (storageClass) return whyBoundToName(storageClass);
  if (!facts.classes) return undefined;
  const meant = nearest(
    name,
    facts.classes.map(({ metadata }) => metadata.name),
  );
  return finding(
    'ClassNotFound',
    `There is no StorageClass ${name}.`,
    meant ? `Did you mean ${meant}?` : 'Name one of those that kubectl get storageclasses lists.',
  );
}

function whyBoundToName({ metadata, parameters = {} }: StorageClass): Finding | undefined {
  for (const [key, value] of Object.entries(parameters)) {
    const [placeholder] = OF_THE_CLAIM.exec(value) ?? [];
    if (placeholder === undefined) continue;
    return finding(
      'ClassUsesClaimName',
      `The parameter ${key} of the StorageClass ${metadata.name} uses ${placeholder}, and the new volume is made for a claim with another name, and no labels or annotations.`,
      "Move to a class whose parameters do not depend on the claim's name, labels or annotations.",
    );
  }
  return undefined;
}

export function judgeDifferences(facts: CheckFacts): Findings {
  return { warnings: [droppedAttributes(facts), otherReclaimPolicy(facts), couldGrow(facts)] };
}

function droppedAttributes(facts: CheckFacts): Finding | undefined {
  const { metadata, spec } = facts.claim;
  const name = spec?.volumeAttributesClassName;
  if (!name || nextVolumeOf(facts).volumeAttributesClassName) return undefined;
  return finding(
    'AttributesClassDropped',
    `The claim ${metadata.name} loses its VolumeAttributesClass ${name}, since its StorageClass changes.`,
    "If the new volume needs one, set the claim's volumeAttributesClassName after the move.",
  );
}

function otherReclaimPolicy(facts: CheckFacts): Finding | undefined {
  const storageClass = nextClassOf(facts);
  if (!facts.volume || !storageClass) return undefined;
  const [old, next] = [ownPolicyOf(facts.volume), storageClass.reclaimPolicy ?? 'Delete'];
  if ((old === 'Retain') === (next === 'Retain')) return undefined;
  return finding(
    'ReclaimPolicyDiffers',
    `The old volume's reclaim policy is ${old}, and that of the StorageClass ${storageClass.metadata.name} is ${next}, so the new volume gets Retain.`,
    'If its disk should go when the claim is deleted, set the new PersistentVolume to Delete after the move.',
  );
}

function couldGrow(facts: CheckFacts): Finding | undefined {
  const { next, isResized, isShrunk, hasOtherClass } = changeOf(facts);
  if (!isResized || isShrunk || hasOtherClass) return undefined;
  if (!nextClassOf(facts)?.allowVolumeExpansion) return undefined;
  const { name, namespace = '' } = facts.claim.metadata;
  return finding(
    'CouldGrowInPlace',
    `The claim ${name} can reach ${next.size} without a copy, since its class allows expansion.`,
    `For that, run: stowage grow pvc/${name} ${next.size} -n ${namespace}`,
  );
}
