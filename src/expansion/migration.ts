import type { CSIPersistentVolumeSource, PersistentVolumeSpec } from 'kubernetes-types/core/v1.js';
import { RESIZER_ANNOTATION } from '../claims/claim.js';
import { inTreeDrivers } from '../claims/in-tree.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import { VolumePluginError } from './plugin.js';

/** What a driver needs to find and grow a volume. */
type Translation = Omit<CSIPersistentVolumeSource, 'driver'> &
  Pick<PersistentVolumeSpec, 'accessModes'>;

interface InTreeKind {
  readonly field: keyof PersistentVolumeSpec;
  /** Undefined if the volume has another source. */
  translate(volume: PersistentVolume): Translation | undefined;
}

/** One entry of `kindsByDriver`. */
function kind<Field extends keyof typeof inTreeDrivers>(
  field: Field,
  translate: (
    source: NonNullable<PersistentVolumeSpec[Field]>,
    volume: PersistentVolume,
  ) => Translation,
): [driver: string, InTreeKind] {
  const translateAny: InTreeKind['translate'] = (volume) => {
    const source = volume.spec?.[field];
    return source ? translate(source, volume) : undefined;
  };
  return [inTreeDrivers[field], { field, translate: translateAny }];
}

const kindsByDriver = new Map<string, InTreeKind>([
  kind('awsElasticBlockStore', ({ volumeID, fsType }, volume) => ({
    volumeHandle: ebsVolumeId(volumeID, volume),
    fsType,
  })),
  kind('gcePersistentDisk', ({ pdName, fsType }, volume) => {
    // The in-tree plugin accepted modes that a disk cannot honour, and the driver refuses them.
    const isReadOnly = volume.spec?.accessModes?.every((mode) => mode === 'ReadOnlyMany');
    return {
      volumeHandle: `projects/UNSPECIFIED/${gceLocation(volume)}/disks/${pdName}`,
      fsType,
      accessModes: [isReadOnly ? 'ReadOnlyMany' : 'ReadWriteOnce'],
    };
  }),
  kind('azureDisk', ({ diskURI, fsType, kind = 'Managed' }, volume) => {
    if (kind.toLowerCase() === 'managed') return { volumeHandle: diskURI, fsType };
    throw untranslatable(volume, `its kind is ${kind}; move the data to a Managed disk`);
  }),
  kind('azureFile', (source, volume) => {
    const { name, annotations } = volume.metadata;
    const { secretName, shareName, secretNamespace = volume.spec?.claimRef?.namespace } = source;
    if (!secretNamespace) {
      throw untranslatable(volume, 'its Secret has no namespace; set azureFile.secretNamespace');
    }
    const group = annotations?.['kubernetes.io/azure-file-resource-group'] ?? '';
    const account = /azure-storage-account-(.+)-secret/.exec(secretName)?.[1] ?? secretName;
    return { volumeHandle: [group, account, shareName, name, secretNamespace].join('#') };
  }),
  kind('cinder', ({ volumeID, fsType }) => ({
    volumeHandle: volumeID,
    fsType,
  })),
  kind('vsphereVolume', ({ volumePath, fsType }) => ({
    volumeHandle: volumePath,
    fsType,
  })),
  kind('portworxVolume', ({ volumeID, fsType }, { metadata }) => {
    const name = metadata.annotations?.['openstorage.io/auth-secret-name'];
    const namespace = metadata.annotations?.['openstorage.io/auth-secret-namespace'];
    const controllerExpandSecretRef = name && namespace ? { name, namespace } : undefined;
    return { volumeHandle: volumeID, fsType, controllerExpandSecretRef };
  }),
]);

/** Whether this driver took over from a plugin that was part of Kubernetes. */
export function hasInTreeVolumes(driver: string): boolean {
  return kindsByDriver.has(driver);
}

/** Whether the volume has this driver's in-tree source, and Kubernetes has handed it over. */
export function isMigratedTo(
  driver: string,
  volume: PersistentVolume,
  claim: PersistentVolumeClaim,
): boolean {
  const field = kindsByDriver.get(driver)?.field;
  if (!field || !volume.spec?.[field]) return false;
  return claim.metadata.annotations?.[RESIZER_ANNOTATION] === driver;
}

/**
 * A copy of an in-tree volume with the CSI source that `driver` knows it by. Never store it.
 *
 * @throws VolumePluginError, a final one, that says what is wrong with the volume.
 */
export function translateVolume(driver: string, volume: PersistentVolume): PersistentVolume {
  const translation = kindsByDriver.get(driver)?.translate(volume);
  if (!translation) throw untranslatable(volume, `it is not a volume of ${driver}`);
  const { accessModes = volume.spec?.accessModes, ...source } = translation;
  return { ...volume, spec: { ...volume.spec, accessModes, csi: { driver, ...source } } };
}

function ebsVolumeId(given: string, volume: PersistentVolume): string {
  if (!given.startsWith('aws://')) return given;
  const id = /^aws:\/\/[^/]*\/+(vol-[^/?#%]*)\/*$/.exec(given)?.[1];
  if (id) return id;
  throw untranslatable(
    volume,
    `its volumeID ${JSON.stringify(given)} is not of the form aws://ZONE/vol-ID; create the PersistentVolume again with the disk's ID, retaining the disk`,
  );
}

function gceLocation(volume: PersistentVolume): string {
  const { labels = {} } = volume.metadata;
  const label = ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone'].find(
    (key) => labels[key],
  );
  const value = (label && labels[label]) ?? 'UNSPECIFIED';
  if (!value.includes('__')) return `zones/${value}`;

  const [region, ...others] = value
    .split('__')
    .map((zone) => /^([^-]*-[^-]*)-[^-]*$/.exec(zone)?.[1]);
  if (region && others.every((other) => other === region)) return `regions/${region}`;
  throw untranslatable(
    volume,
    `its label ${label}=${value} does not list zones of one region; correct it, as in us-east1-b__us-east1-c`,
  );
}

function untranslatable({ metadata }: PersistentVolume, why: string): VolumePluginError {
  const message = `the in-tree volume ${metadata.name} cannot be translated to CSI: ${why}`;
  return new VolumePluginError('final', message);
}
