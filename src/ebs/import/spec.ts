import type { Container } from 'kubernetes-types/core/v1.js';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { unlessMalformed } from '../../base/errors.js';
import { cloneJson, member, omit } from '../../base/json.js';
import { verbosity } from '../../drivers/manifests/render.js';
import {
  expand,
  parseArguments,
  variablesInArguments,
} from '../../drivers/sync/losses/arguments.js';
import { rightLosses } from '../../drivers/sync/losses/rights.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { KubeObject } from '../../kube/object.js';
import type { PodDisruptionBudget } from '../../kube/resources.js';
import { isSetting } from '../adoption.js';
import { ebsDriverKind, type EbsDriverSpec } from '../ebs-driver.js';
import { defaultImages, MODIFIER_IMAGE } from '../images.js';
import { CONTROLLER, CONTROLLER_ACCOUNT, NODE_ACCOUNT, ROLE_ANNOTATION } from '../names.js';
import type { ControllerSettings, NodeSettings, PodSettings } from '../pod-schema.js';
import { renderEbsDriver } from '../render.js';
import { settingsOf } from '../settings.js';
import type { Installation } from './installation.js';
import { filled, ifDifferent, podOf, remainderOf } from './remainder.js';

/** What Helm, kubectl and Stowage note on an object about themselves. */
const BOOKKEEPING =
  /^((meta\.)?helm\.sh|kubectl\.kubernetes\.io|stowage\.dev|app\.kubernetes\.io)\/|^app$/;

/**
 * The spec that runs the driver as it runs now. Pure. It fills the fields that have a meaning of
 * their own, renders them, and puts what still differs into the general ones.
 */
export function specOf(installation: Installation): EbsDriverSpec {
  const named = namedFields(installation);
  const rendered = renderEbsDriver({ spec: named, hasSnapshots: true }).map(({ object }) => object);
  const settingsFor = <T extends PodSettings>(
    live: Workload,
    own: T | undefined,
    field: string,
  ): T | undefined => {
    const ours = rendered.find(({ kind }) => kind === live.kind) as Workload;
    const updateStrategy = ifDifferent(field, member(live.spec, field), member(ours.spec, field));
    return filled({ ...own, ...cloneJson(remainderOf(live, ours)), updateStrategy } as T);
  };
  const controller = settingsFor(installation.controller, named.controller, 'strategy');
  const sidecars = { ...controller?.sidecars };
  for (const [name, additionalClusterRoleRules] of extraRules(installation, rendered)) {
    sidecars[name] = { ...sidecars[name], additionalClusterRoleRules };
  }
  return cloneJson({
    ...named,
    controller: filled({ ...controller, sidecars: filled(sidecars) }),
    node: settingsFor(installation.node, named.node, 'updateStrategy'),
  });
}

/** By sidecar: the rules of its role that grant more than Stowage's. Older sidecars need them. */
function extraRules(installation: Installation, rendered: KubeObject[]): [string, PolicyRule[]][] {
  const rulesOf = (role?: KubeObject): PolicyRule[] =>
    (member(role, 'rules') ?? []) as PolicyRule[];
  return rendered.flatMap((role) => {
    const [, sidecar] = /^ebs-external-(\w+)-role$/.exec(role.metadata.name) ?? [];
    const extra = rulesOf(find(installation, 'ClusterRole', role.metadata.name)).filter((rule) =>
      rightLosses([rule], rulesOf(role)).some((loss) => isSetting(loss, role, true)),
    );
    return sidecar && extra.length > 0 ? [[`csi-${sidecar}`, extra] as [string, PolicyRule[]]] : [];
  });
}

/** The Secret from which the controller takes its keys, if it holds them as Stowage expects. */
export function accessSecretOf(controller: Workload): string | undefined {
  const [id, key] = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map(
    (name) => containerOf(controller)?.env?.find((it) => it.name === name)?.valueFrom?.secretKeyRef,
  );
  const isUsual = id?.key === 'key_id' && key?.key === 'access_key' && id.name === key.name;
  return isUsual ? id.name : undefined;
}

function namedFields(installation: Installation): EbsDriverSpec {
  const { controller, node, hasAccessSecret } = installation;
  const defaults = settingsOf({});
  const plugin = containerOf(controller);
  const variable = (name: string): string | undefined =>
    plugin?.env?.find((it) => it.name === name && !it.value?.includes('$'))?.value;
  const containers = [controller, node].flatMap((it) => podOf(it).containers);
  // The nodes' image wins where the two differ, and the other is named as a loss.
  const images = containers.flatMap(({ name, image = '' }) =>
    Object.hasOwn(defaultImages, name) && member(defaultImages, name) !== image
      ? [[name, image] as const]
      : [],
  );
  const levels = Object.keys(verbosity) as (keyof typeof verbosity)[];
  const verbosities = new Set(containers.flatMap((it) => flagOf(it, '--v') ?? []));
  const logLevel = levels.find((it) => verbosity[it] === [...verbosities].join());
  const tags = flagOf(plugin, '--extra-tags')
    ?.split(',')
    .map((tag) => tag.split(/=(.*)/s, 2));
  const kubeletDir = podOf(node).volumes?.find(({ name }) => name === 'kubelet-dir')?.hostPath
    ?.path;
  const pullSecrets = [controller, node].flatMap((it) => podOf(it).imagePullSecrets ?? []);
  const roleArn = accountOf(installation, controller)?.metadata.annotations?.[ROLE_ANNOTATION];
  const region = variable('AWS_REGION');
  const nodeRegion = containerOf(node)?.env?.find(({ name }) => name === 'AWS_REGION');
  const secret = hasAccessSecret ? accessSecretOf(controller) : undefined;
  const spec = validOf({
    namespace: controller.metadata.namespace,
    adopt: true,
    // The installation's own classes stay as they are, and it gets no new default.
    storageClassState: 'Unmanaged',
    // The field sets both workloads' regions.
    region: nodeRegion && nodeRegion.value !== region ? undefined : region,
    credentials: secret ? { secret } : roleArn ? { roleArn } : undefined,
    ec2Endpoint: variable('AWS_EC2_ENDPOINT'),
    clusterId: flagOf(plugin, '--k8s-tag-cluster-id'),
    extraTags: tags && (Object.fromEntries(tags) as Record<string, string>),
    logLevel: logLevel === 'Normal' ? undefined : logLevel,
    replicas: controller.spec?.replicas,
    images: filled(Object.fromEntries(images)),
    imagePullSecrets: filled([...new Set(pullSecrets.flatMap(({ name }) => name ?? []))]),
    kubeletDir: kubeletDir === defaults.kubeletDir ? undefined : kubeletDir,
  });
  const isRoleNamed = spec.credentials?.roleArn !== undefined;
  return {
    ...spec,
    controller: controllerFields(installation, isRoleNamed ? [ROLE_ANNOTATION] : []),
    node: nodeFields(installation),
  };
}

function controllerFields(installation: Installation, named: string[]): ControllerSettings {
  const { controller } = installation;
  const fsType = flagOf(containerOf(controller, 'csi-provisioner'), '--default-fstype');
  const budget = find(installation, 'PodDisruptionBudget', CONTROLLER) as
    PodDisruptionBudget | undefined;
  const { minAvailable, maxUnavailable } = budget?.spec ?? {};
  const own = renderEbsDriver().find(({ object }) => object.kind === controller.kind)?.object;
  const resources = containerOf(controller)?.resources;
  const modifier = containerOf(controller, 'volumemodifier');
  return cloneJson({
    ...validOf({ controller: { defaultFsType: fsType === 'ext4' ? undefined : (fsType as 'xfs') } })
      .controller,
    volumeModificationFeature: modifier && {
      enabled: true,
      image: modifier.image === MODIFIER_IMAGE ? undefined : modifier.image,
    },
    podDisruptionBudget: budget
      ? filled({ minAvailable, maxUnavailable: maxUnavailable === 1 ? undefined : maxUnavailable })
      : { enabled: false },
    serviceAccount: accountFields(installation, controller, CONTROLLER_ACCOUNT, named),
    ...metricsFields(installation, controller),
    // It is set first, since the sidecars share it.
    resources: ifDifferent('resources', resources, containerOf(own as Workload)?.resources),
  });
}

function nodeFields(installation: Installation): NodeSettings {
  const { node } = installation;
  const count = (flag: string): number | undefined => {
    const text = flagOf(containerOf(node), flag);
    return /^\d+$/.test(text ?? '') ? Number(text) : undefined;
  };
  const csiDriver = installation.others.find(({ kind }) => kind === 'CSIDriver');
  const volumeAttachLimit = count('--volume-attach-limit');
  return cloneJson({
    volumeAttachLimit,
    reservedVolumeAttachments:
      volumeAttachLimit === undefined ? count('--reserved-volume-attachments') : undefined,
    legacyXFS: flagOf(containerOf(node), '--legacy-xfs') === 'true' || undefined,
    selinux: member(member(csiDriver, 'spec'), 'seLinuxMount') === true || undefined,
    serviceAccount: accountFields(installation, node, NODE_ACCOUNT),
    ...metricsFields(installation, node),
  });
}

function accountFields(
  installation: Installation,
  workload: Workload,
  usualName: string,
  named: readonly string[] = [],
): PodSettings['serviceAccount'] {
  const name = podOf(workload).serviceAccountName;
  const annotations = omit(accountOf(installation, workload)?.metadata.annotations, named);
  return filled({
    name: name === usualName ? undefined : name,
    annotations: usersOwn(annotations),
  });
}

function metricsFields(installation: Installation, workload: Workload): PodSettings {
  if (!containerOf(workload)?.ports?.some(({ name }) => name === 'metrics')) return {};
  const { name } = workload.metadata;
  const service = find(installation, 'Service', name);
  const monitor = find(installation, 'ServiceMonitor', name);
  const [endpoint] = (member(member(monitor, 'spec'), 'endpoints') ?? []) as {
    interval?: string;
  }[];
  const isScraped = service?.metadata.annotations?.['prometheus.io/scrape'] === 'true';
  return {
    enableMetrics: true,
    enablePrometheusAnnotations: isScraped ? undefined : false,
    serviceMonitor: monitor && {
      labels: usersOwn(monitor.metadata.labels),
      interval: endpoint?.interval,
    },
  };
}

/** Without the fields whose values the schema refuses. Those stay arguments and variables. */
function validOf(spec: EbsDriverSpec): EbsDriverSpec {
  const isValid = (field: [string, unknown]): boolean =>
    unlessMalformed(() =>
      ebsDriverKind.validate({ metadata: { name: 'cluster' }, spec: Object.fromEntries([field]) }),
    ) !== undefined;
  return Object.fromEntries(Object.entries(cloneJson(spec)).filter(isValid));
}

function usersOwn(map: Record<string, string> = {}): Record<string, string> | undefined {
  return filled(
    omit(
      map,
      Object.keys(map).filter((key) => BOOKKEEPING.test(key)),
    ),
  );
}

function find({ others }: Installation, kind: string, name?: string): KubeObject | undefined {
  return others.find((it) => it.kind === kind && it.metadata.name === name);
}

function accountOf(installation: Installation, workload: Workload): KubeObject | undefined {
  return find(installation, 'ServiceAccount', podOf(workload).serviceAccountName);
}

function containerOf(workload: Workload, name = 'ebs-plugin'): Container | undefined {
  return podOf(workload).containers.find((it) => it.name === name);
}

/** `undefined` too if the flag is repeated, or only kubelet knows its value. */
function flagOf(container: Container | undefined, name: string): string | undefined {
  const [given, again] = parseArguments(container?.args).filter(({ flag }) => flag === name);
  if (
    !container ||
    !given ||
    again ||
    variablesInArguments({ name, args: [given.value] }).length > 0
  )
    return undefined;
  return expand(given.value, container);
}
