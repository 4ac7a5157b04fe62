import type { DriverPlan } from '../drivers/family/family.js';
import {
  CA_BUNDLE_FILE,
  CA_BUNDLE_FOLDER,
  containersNamedIn,
  INJECT_CA_BUNDLE,
  INJECT_PROXY,
  type Workload,
} from '../drivers/workloads/pod-changes.js';
import { adoptionRules } from './adoption.js';
import { snapshotClass } from './classes.js';
import type { EbsDriverSpec } from './ebs-driver.js';
import { imageOf } from './images.js';
import { asDocument, renderEbsDriver } from './render.js';
import { overruledIn, type EbsRenderInput } from './settings.js';

/** Instance metadata, the Pod Identity agent, and the API server, which kubelet fills in. */
const NEVER_PROXIED = '169.254.0.0/16,fd00:ec2::/32,$(KUBERNETES_SERVICE_HOST)';

/** What the engine keeps for an EBSCSIDriver. Pure. */
export function planEbsDriver(input: EbsRenderInput): DriverPlan {
  const { spec = {}, hasSnapshots } = input;
  const secret = spec.credentials?.secret;
  // Without its kind the class is not applied, but the status names it as skipped.
  const skipped = hasSnapshots ? [] : [asDocument(snapshotClass())];
  return {
    documents: [...renderEbsDriver(input), ...skipped],
    rollControllerOn: secret ? [secret] : [],
    driverImage: imageOf('ebs-plugin', spec),
    ignored: ignoredIn(spec),
    adoption: adoptionRules(input),
    finish(workload) {
      if (spec.proxy) keepOffProxy(workload);
      if (spec.trustedCA) pointSdkAtBundle(workload);
    },
  };
}

function ignoredIn(spec: EbsDriverSpec): string[] {
  const { controller = {}, node = {} } = spec;
  const variables = (['controller', 'node'] as const).flatMap((part) =>
    overruledIn(spec, part).map((name) => `${part}.env.${name}`),
  );
  const rules = Object.entries(controller.sidecars ?? {})
    .filter(([name, it]) => it.additionalClusterRoleRules && !name.startsWith('csi-'))
    .map(([name]) => `controller.sidecars.${name}.additionalClusterRoleRules`);
  const others = Object.entries({
    'controller.serviceMonitor': controller.serviceMonitor && !controller.enableMetrics,
    'node.serviceMonitor': node.serviceMonitor && !node.enableMetrics,
    'controller.sidecars.volumemodifier':
      controller.sidecars?.volumemodifier && !controller.volumeModificationFeature?.enabled,
  }).flatMap(([name, isIgnored]) => (isIgnored ? name : []));
  return [...variables, ...rules, ...others];
}

/** A proxy would fetch its own host's credentials, so the user's `noProxy` only adds to the list. */
function keepOffProxy(workload: Workload): void {
  for (const container of containersNamedIn(workload, INJECT_PROXY)) {
    const { env = [] } = container;
    if (!env.some(({ name }) => name === 'HTTP_PROXY' || name === 'HTTPS_PROXY')) continue;
    const given = env.find(({ name }) => name === 'NO_PROXY');
    const value = [given?.value, NEVER_PROXIED].filter(Boolean).join();
    container.env = [...env.filter((it) => it !== given), { name: 'NO_PROXY', value }];
  }
}

/** Only where the bundle is mounted: the driver stops at once if this names a missing file. */
function pointSdkAtBundle(workload: Workload): void {
  for (const container of containersNamedIn(workload, INJECT_CA_BUNDLE)) {
    if (!container.volumeMounts?.some(({ mountPath }) => mountPath === CA_BUNDLE_FOLDER)) continue;
    const variable = { name: 'AWS_CA_BUNDLE', value: `${CA_BUNDLE_FOLDER}/${CA_BUNDLE_FILE}` };
    const others = container.env?.filter(({ name }) => name !== variable.name) ?? [];
    container.env = [...others, variable];
  }
}
