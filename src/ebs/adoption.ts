import type { AdoptionRules } from '../drivers/sync/adoption-guard.js';
import { lossesOf } from '../drivers/sync/losses/compare.js';
import type { Loss } from '../drivers/sync/losses/loss.js';
import type { KubeObject } from '../kube/object.js';
import { renderEbsDriver } from './render.js';
import type { EbsRenderInput } from './settings.js';

/**
 * Where the upstream chart and Stowage wire the same driver differently, as `KIND PATH=OLD VALUE`.
 * Whatever is not listed here counts as a setting.
 */
const WIRING = [
  // The sockets, and the folder that only the registrar's former probe used.
  /\.args\[--(endpoint|csi-address)\]=/,
  /^Deployment containers\[liveness-probe\]\.volumeMounts\[\/csi\]=/,
  /^DaemonSet (volumes\[probe-dir\]|containers\[node-driver-registrar\]\.volumeMounts\[.*\/ebs\.csi\.aws\.com\])=/,
  // The probes.
  /^DaemonSet containers\[node-driver-registrar\]\.(args\[--http-endpoint\]=0\.0\.0\.0:9809$|livenessProbe\.exec\.)/,
  /^DaemonSet containers\[ebs-plugin\]\.readinessProbe\.periodSeconds=5$/,
  /^Deployment containers\[ebs-plugin\]\.\w+Probe\.(timeoutSeconds=3|failureThreshold=5)$/,
  // What changes nothing in the driver.
  /\.args\[--(logging-format\]=text|user-agent-extra\]=(helm|kustomize|eks))$/,
  /^DaemonSet securityContext\.fsGroup=0$/,
  /\.terminationMessagePolicy=File$/,
  // Stowage's budget selects the same pods by fewer labels.
  /^PodDisruptionBudget selector\.matchLabels\[app\.kubernetes\.io\/(name|instance)\]=/,
  // Rights that the sidecars do not use.
  /^ClusterRole rules\[(list|watch) events\]=/,
];

/** These do nothing while the cluster lacks the snapshot kinds, and come back with them. */
const SNAPSHOTS =
  /^(Deployment containers\[csi-snapshotter\]|ClusterRole rules\[\w+ volumesnapshot\w+\])=/;
/** The resizer reads pods only with a flag, whose loss is named instead. */
const RESIZER_PODS = /^ClusterRole rules\[\w+ pods\]=/;

/** Whether a difference from an installation of the upstream chart is a setting. */
export function isSetting(
  loss: Loss,
  { kind, metadata }: KubeObject,
  hasSnapshots = false,
): boolean {
  const text = `${kind} ${loss.path}=${loss.from ?? ''}`;
  return !(
    WIRING.some((pattern) => pattern.test(text)) ||
    (!hasSnapshots && SNAPSHOTS.test(text)) ||
    (metadata.name === 'ebs-external-resizer-role' && RESIZER_PODS.test(text))
  );
}

export function adoptionRules(input: EbsRenderInput): AdoptionRules {
  /** Where the spec gives a value of its own. To change a setting to that is the user's wish. */
  const chosenIn = (desired: KubeObject): string[] => {
    const { namespace } = input.spec ?? {};
    const plain = renderEbsDriver({ ...input, spec: { namespace } }).find(
      ({ object }) =>
        object.kind === desired.kind && object.metadata.name === desired.metadata.name,
    );
    if (!plain) return [];
    const plan = { desired: plain.object, exclusive: ['spec', 'parameters'], tolerated: [] };
    return lossesOf(desired, plan).map(({ path }) => path);
  };
  return {
    isGuarded: true,
    hasUniqueNames: true,
    filter(losses, desired) {
      const settings = losses.filter((it) => isSetting(it, desired, input.hasSnapshots));
      const chosen = settings.length > 0 ? chosenIn(desired) : [];
      return settings.filter(({ type, path }) => type === 'Dropped' || !chosen.includes(path));
    },
  };
}
