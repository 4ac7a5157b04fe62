import { UserError } from '../../base/errors.js';
import { kindOf, volumeSnapshotClasses } from '../../drivers/manifests/kinds.js';
import { isForbidden } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { daemonSets, deployments, secrets } from '../../kube/resources.js';
import type { DaemonSet, Deployment } from '../../kube/resources.js';
import { CONTROLLER, NODE } from '../names.js';
import type { ControllerSettings, NodeSettings } from '../pod-schema.js';
import { renderEbsDriver } from '../render.js';
import { accessSecretOf } from './spec.js';

/** What runs of the driver, whoever installed it. */
export interface Installation {
  readonly controller: Deployment;
  readonly node: DaemonSet;
  /** Those of the driver's other objects that have a name that Stowage would use. */
  readonly others: readonly KubeObject[];
  /** The driver's further DaemonSets, such as the one for Windows. */
  readonly extraDaemonSets: readonly DaemonSet[];
  readonly hasSnapshots: boolean;
  /** Whether the Secret that the controller takes its keys from is known to exist. */
  readonly hasAccessSecret: boolean;
}

/**
 * Only reads.
 *
 * @param wanted The driver's namespace. Default: the one in which it is found.
 * @throws UserError unless there is exactly one installation.
 */
export async function readInstallation(
  client: Client,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<Installation> {
  const fieldSelector = `metadata.name=${CONTROLLER}`;
  const { items } = await client.list(deployments, { namespace: wanted, fieldSelector, signal });
  const [controller, second] = items;
  if (!controller) {
    throw new UserError(
      `found no Deployment ${CONTROLLER} in ${wanted ? `the namespace ${wanted}` : 'any namespace'}, so there is no EBS driver to import`,
    );
  }
  if (second) {
    throw new UserError(
      `the EBS driver runs more than once (${items.map(keyOf).join(', ')}); choose one with --driver-namespace`,
    );
  }
  const { namespace } = controller.metadata;
  const sets = (await client.list(daemonSets, { namespace, signal })).items;
  const node = sets.find(({ metadata }) => metadata.name === NODE);
  if (!node) {
    throw new UserError(
      `found no DaemonSet ${NODE} beside ${keyOf(controller)}; an EBSCSIDriver runs both in one namespace`,
    );
  }

  const everything = ({ spec }: Deployment | DaemonSet): ControllerSettings & NodeSettings => ({
    enableMetrics: true,
    serviceMonitor: {},
    serviceAccount: { name: spec?.template.spec?.serviceAccountName },
  });
  const spec = {
    namespace,
    controller: { ...everything(controller), volumeModificationFeature: { enabled: true } },
    node: everything(node),
  };
  const reads = renderEbsDriver({ spec, hasSnapshots: true }).map(async (document) => {
    const { resource, part } = kindOf(document);
    if (part !== 'static') return [];
    const found = await client.find(resource, document.object.metadata, { signal });
    return found ? [{ ...found, kind: resource.kind }] : [];
  });
  const name = accessSecretOf(controller);
  const findSecret = async (): Promise<unknown> =>
    name &&
    client.find(secrets, { namespace, name }, { signal }).catch((error: unknown) => {
      // The variables are then carried over as they are.
      if (!isForbidden(error)) throw error;
    });
  const [others, hasSnapshots, secret] = await Promise.all([
    Promise.all(reads),
    client.serves(volumeSnapshotClasses, { signal }),
    findSecret(),
  ]);
  return {
    controller: { ...controller, kind: 'Deployment' },
    node: { ...node, kind: 'DaemonSet' },
    others: others.flat(),
    extraDaemonSets: sets.filter(({ metadata }) => metadata.name.startsWith(`${NODE}-`)),
    hasSnapshots,
    hasAccessSecret: Boolean(secret),
  };
}
