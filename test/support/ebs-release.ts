import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { renderEbsDriver } from '../../src/ebs/render.js';
import { objectsIn } from './chart.js';
import { scratchFolder } from './credentials.js';
import { containerOf } from './ebs.js';

export const manifests =
  process.env.STOWAGE_DRIVER_MANIFESTS ??
  fileURLToPath(new URL('../../../shared/drivers/manifests', import.meta.url));
export const NO_MANIFESTS = 'set STOWAGE_DRIVER_MANIFESTS to the folder of drivers’ manifests';

/** The upstream chart's objects, rendered with many settings. Without them the test is skipped. */
export function customisedChart({ skip }) {
  const file = join(manifests, 'ebs-chart-customised/all.yaml');
  skip(!existsSync(file), NO_MANIFESTS);
  return objectsIn(readFileSync(file, 'utf8'));
}

/** A stand-in for a release with tolerations, a pull secret, arguments and XFS. */
export function customisedRelease(namespace = 'kube-system') {
  const objects = renderEbsDriver({ spec: { namespace } })
    .map(({ object }) => object)
    .filter(({ kind }) => kind !== 'StorageClass');
  for (const { metadata } of objects) {
    metadata.labels['app.kubernetes.io/managed-by'] = 'Helm';
    delete metadata.annotations;
  }
  const workloads = objects.filter(({ spec }) => spec?.template);
  for (const { spec } of workloads) {
    spec.selector.matchLabels['app.kubernetes.io/instance'] = 'ebs';
    spec.template.metadata.labels['app.kubernetes.io/instance'] = 'ebs';
    spec.template.spec.imagePullSecrets = [{ name: 'mirror-login' }];
  }
  const [controller] = workloads;
  controller.spec.template.spec.tolerations = [{ key: 'dedicated', operator: 'Exists' }];
  const plugin = containerOf(controller, 'ebs-plugin');
  plugin.args.push('--modify-volume-request-handler-timeout=5s');
  const provisioner = containerOf(controller, 'csi-provisioner');
  provisioner.args = provisioner.args.map((it) => it.replace('ext4', 'xfs'));
  return objects;
}

/** The folder of a chart that holds these objects. */
export function chartOf(objects) {
  const { root } = scratchFolder();
  mkdirSync(join(root, 'templates'));
  writeFileSync(join(root, 'Chart.yaml'), 'apiVersion: v2\nname: ebs\nversion: 1.0.0\n');
  for (const [index, object] of objects.entries())
    writeFileSync(join(root, `templates/${index}.yaml`), JSON.stringify(object));
  return root;
}
