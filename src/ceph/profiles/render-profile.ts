import { UserError } from '../../base/errors.js';
import { unlessEmpty } from '../../base/text.js';
import { optionString } from '../mount-options.js';
import type { CephConnection, ClientProfile, ClientProfileReplication } from '../schema/profile.js';
import { compactJson } from './json-text.js';
import { compareText } from './order.js';

export interface ProfileFacts {
  readonly profile: ClientProfile;
  /** The one that the profile names. */
  readonly connection: CephConnection | undefined;
  /** The profile's accepted replication, if it has one. */
  readonly replication?: ClientProfileReplication | undefined;
}

/**
 * The JSON text of a profile's entry in `config.json`. It throws `UserError` if the profile has no
 * spec, or its connection is missing or has no monitors.
 */
export function renderClientProfile(facts: ProfileFacts): string {
  return renderEntry(facts, undefined);
}

/** @param keptDestination Stands in for a replication that may not be read. */
export function renderEntry(
  { profile, connection, replication }: ProfileFacts,
  keptDestination: unknown,
): string {
  if (!profile.spec) {
    throw new UserError('the ClientProfile has no spec; set spec.cephConnectionRef.name');
  }
  const { cephConnectionRef, cephFs, rbd, nvmeof } = profile.spec;
  const subject = `CephConnection "${cephConnectionRef.name}"`;
  if (!connection) {
    throw new UserError(`${subject} not found; create it, or correct spec.cephConnectionRef.name`);
  }
  if (!connection.spec) throw new UserError(`${subject} has no spec; set its spec.monitors`);
  const { monitors, readAffinity, rbdMirrorDaemonCount } = connection.spec;
  return compactJson({
    clusterID: profile.metadata.name,
    monitors,
    cephFS: {
      subvolumeGroup: unlessEmpty(cephFs?.subVolumeGroup),
      kernelMountOptions: optionString(cephFs?.kernelMountOptions),
      fuseMountOptions: optionString(cephFs?.fuseMountOptions),
      radosNamespace: unlessEmpty(cephFs?.radosNamespace),
      controllerPublishSecretRef: secret(cephFs?.cephCsiSecrets?.controllerPublishSecret),
    },
    rbd: {
      radosNamespace: unlessEmpty(rbd?.radosNamespace),
      mirrorCount: rbd && rbdMirrorDaemonCount,
      controllerPublishSecretRef: secret(rbd?.cephCsiSecrets?.controllerPublishSecret),
      nodePublishSecretRef: secret(rbd?.cephCsiSecrets?.nodePublishSecret),
    },
    nfs: {},
    nvmeof: {
      radosNamespace: unlessEmpty(nvmeof?.radosNamespace),
      controllerPublishSecretRef: secret(nvmeof?.cephCsiSecrets?.controllerPublishSecret),
    },
    readAffinity: readAffinity
      ? { enabled: true, crushLocationLabels: readAffinity.crushLocationLabels }
      : {},
    replicationDestination: replication ? destination(replication) : keptDestination,
  });
}

function destination({ spec }: ClientProfileReplication): object {
  const pools = [...(spec.rbd?.poolMapping ?? [])].sort((a, b) => compareText(a.name, b.name));
  const remotePoolMapping = new Map(pools.map((pool) => [pool.name, { poolID: pool.remoteID }]));
  return {
    remoteClusterID: spec.remoteClientProfile,
    rbd: pools.length > 0 ? { remotePoolMapping } : undefined,
  };
}

function secret(reference?: { name?: string | undefined; namespace?: string | undefined }): object {
  return { name: unlessEmpty(reference?.name), namespace: unlessEmpty(reference?.namespace) };
}
