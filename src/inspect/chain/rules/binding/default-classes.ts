import { isDefaultClass } from '../../../../drivers/sync/default-class.js';
import type { StorageClass } from '../../../../kube/resources.js';
import { step, timeOf, type Step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';

/** The one that Kubernetes uses comes first: the newest, and of equals the first by name. */
export function defaultClassesOf(snapshot: StorageSnapshot): readonly StorageClass[] {
  return snapshot.index(defaultClasses);
}

export function defaultStep(why: string, name: string, isDefault: boolean): Step {
  const mark = `storageclass.kubernetes.io/is-default-class=${isDefault}`;
  return step(why, 'kubectl', 'annotate', '--overwrite', 'storageclass', name, mark);
}

function defaultClasses({ seen }: StorageSnapshot): StorageClass[] {
  const madeAt = ({ metadata }: StorageClass): number => timeOf(metadata.creationTimestamp) ?? 0;
  return seen.classes
    .list()
    .filter(isDefaultClass)
    .sort((a, b) => madeAt(b) - madeAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1));
}
