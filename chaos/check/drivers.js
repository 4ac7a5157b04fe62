import { isDeepStrictEqual } from 'node:util';
import { finalOf, named, storiesOf, titleOf } from './history.js';

/** The field that users edit, and the Deployment whose arguments must follow it. */
const FAMILIES = {
  EBSCSIDriver: ({ spec }) => [spec.clusterId, 'ebs-csi-controller'],
  Driver: ({ metadata, spec }) => [spec.clusterName, `${metadata.name}-ctrlplugin`],
};

/** Each driver's objects and status follow its last edit. A staged one has checks of its own. */
export function* unfinishedDrivers({ changes }) {
  for (const kind of ['StorageDriver', ...Object.keys(FAMILIES)]) {
    for (const driver of finalOf(changes, kind).filter(({ spec }) => !spec.rollout)) {
      const degraded = driver.status?.conditions?.find(({ type }) => type === 'Degraded');
      if (
        degraded?.status !== 'False' ||
        degraded.observedGeneration !== driver.metadata.generation
      ) {
        yield `${titleOf(driver)} has generation ${driver.metadata.generation}, and reports ${JSON.stringify(degraded)}`;
      }
      if (kind === 'StorageDriver') {
        yield* unmetManifests(changes, driver);
        continue;
      }
      const [value, name] = FAMILIES[kind](driver);
      const pod = named(finalOf(changes, 'Deployment'), name)?.spec.template.spec;
      const args = pod?.containers.flatMap((container) => container.args ?? []) ?? [];
      if (!args.some((arg) => arg.endsWith(`=${value}`))) yield `Deployment ${name} lacks ${value}`;
    }
  }
}

function* unmetManifests(changes, { spec }) {
  const source = named(finalOf(changes, 'ConfigMap'), spec.manifests.configMap);
  const wanted = (kind) => JSON.parse(source.data[kind]);
  const live = (kind) => named(finalOf(changes, kind), wanted(kind).metadata.name);

  const services = finalOf(changes, 'Service')
    .filter(({ metadata }) => metadata.namespace === source.metadata.namespace)
    .filter(({ metadata }) => metadata.labels?.chaos !== 'bystander')
    .map(({ metadata }) => metadata.name);
  if (!isDeepStrictEqual(services, [wanted('Service').metadata.name])) {
    yield `the driver's Services are [${services}], not ${wanted('Service').metadata.name}`;
  }
  if (!isDeepStrictEqual(live('StorageClass')?.parameters, wanted('StorageClass').parameters)) {
    yield `the driver's StorageClass is missing or out of date`;
  }
  const workload = live('DaemonSet');
  if (workload?.spec.template.spec.containers[0].image !== spec.values.DRIVER_IMAGE) {
    yield `the driver's DaemonSet lacks the image ${spec.values.DRIVER_IMAGE}`;
    return;
  }
  // No value of the Secret comes twice, so neither may what rolls the pods.
  const { revision } = changes.findLast(
    ({ object }) => object.kind === 'Secret' && spec.rollOn.secrets.includes(object.metadata.name),
  );
  const marksOf = (daemonSet) => daemonSet.spec.template.metadata.annotations;
  const isOld = storiesOf(changes, 'DaemonSet')
    .get(titleOf(workload))
    .some(
      (it) => it.revision < revision && isDeepStrictEqual(marksOf(it.object), marksOf(workload)),
    );
  if (isOld) yield `${titleOf(workload)} has not rolled since its Secret changed`;
}
