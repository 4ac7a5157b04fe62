import { cloneJson } from '../base/json.js';
import type { RenderedDocument } from '../drivers/manifests/render.js';
import type { KubeObject } from '../kube/object.js';
import { accountsAndRoles } from './accounts.js';
import { csiDriver, snapshotClass, storageClass } from './classes.js';
import { controllerDeployment, disruptionBudget } from './controller-service.js';
import { metricsObjects } from './metrics.js';
import { nodeDaemonSet } from './node-service.js';
import { settingsOf, type EbsRenderInput } from './settings.js';

/**
 * The objects of the EBS driver, before the proxy, the CA bundle and the hashes are added.
 * Pure: the same input gives the same bytes, in objects that the caller may change.
 */
export function renderEbsDriver(input: EbsRenderInput = {}): RenderedDocument[] {
  const settings = settingsOf(input);
  const { controller, node } = settings;
  const [deployment, daemonSet] = [controllerDeployment(settings), nodeDaemonSet(settings)];
  return [
    ...accountsAndRoles(settings),
    csiDriver(settings),
    deployment,
    ...(controller?.podDisruptionBudget?.enabled === false ? [] : [disruptionBudget(settings)]),
    daemonSet,
    ...metricsObjects(deployment, controller),
    ...metricsObjects(daemonSet, node),
    storageClass('gp3', settings),
    storageClass('gp2', settings),
    ...(settings.hasSnapshots ? [snapshotClass()] : []),
  ].map(asDocument);
}

export function asDocument(built: KubeObject): RenderedDocument {
  const object = cloneJson(built) as RenderedDocument['object'];
  const source = `${object.kind} ${object.metadata.name}`;
  return { object, placeOf: (path) => ({ source, path }) };
}
