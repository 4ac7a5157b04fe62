import type { ValidatingWebhook } from 'kubernetes-types/admissionregistration/v1.js';
import { isRecord, member, omit } from '../../base/json.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Service } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import type { Gate } from '../rollout/gate.js';
import type { Workload } from '../workloads/pod-changes.js';
import type { RenderedDocument } from './render.js';

const INJECT_CA_FROM = 'cert-manager.io/inject-ca-from';
const INJECTORS = /^(cert-manager\.io\/inject-|service\.beta\.openshift\.io\/inject-cabundle$)/;
/** What charts write until the real bundle is injected: nothing, or one line break. */
const STAND_INS: unknown[] = ['', 'Cg==', null];

export function isWebhookConfiguration({ kind = '' }: { readonly kind?: string }): boolean {
  return kind.endsWith('WebhookConfiguration');
}

/** The configuration without the CA bundles that someone else fills in, and the paths of those. */
export function leaveCaBundles(desired: KubeObject): {
  desired: KubeObject;
  tolerated: string[][];
} {
  const written = member(desired, 'webhooks');
  const tolerated: string[][] = [];
  if (!Array.isArray(written)) return { desired, tolerated };
  const isInjected = Object.keys(desired.metadata.annotations ?? {}).some((key) =>
    INJECTORS.test(key),
  );
  const webhooks = written.map((webhook: unknown) => {
    if (!isRecord(webhook) || !isRecord(webhook.clientConfig)) return webhook;
    if (!isInjected && !STAND_INS.includes(webhook.clientConfig.caBundle ?? '')) return webhook;
    const item = `k:${JSON.stringify({ name: webhook.name })}`;
    tolerated.push(['webhooks', item, 'clientConfig', 'caBundle']);
    return { ...webhook, clientConfig: omit(webhook.clientConfig, ['caBundle']) };
  });
  const reduced = { ...desired, webhooks };
  return { desired: reduced, tolerated };
}

export interface WebhookFacts {
  readonly documents: readonly RenderedDocument[];
  /** The driver's, as they run. */
  readonly workloads: readonly Workload[];
  readonly hasCertManager: boolean;
}

/**
 * A webhook that fails closed refuses all that it matches until its server answers. This gate keeps
 * a new one out while that would be for ever, and lets `inner` decide the rest.
 *
 * @param onHold Gets the reason for each configuration that waits.
 */
export function webhookGate(
  facts: WebhookFacts,
  inner: Gate | undefined,
  onHold: (reason: string) => void,
): Gate {
  return {
    holdsRemovals: inner?.holdsRemovals ?? false,
    admit(desired, live) {
      let reason: string | undefined;
      try {
        if (isWebhookConfiguration(desired)) reason = whyHeld(desired, live, facts);
      } catch {
        // A configuration of the wrong shape: the API server's refusal says where, and better.
      }
      if (!reason) return inner ? inner.admit(desired, live) : desired;
      onHold(`${desired.kind} ${desired.metadata.name} waits ${reason}`);
      return undefined;
    },
  };
}

function whyHeld(
  desired: KubeObject,
  live: KubeObject | undefined,
  { documents, workloads, hasCertManager }: WebhookFacts,
): string | undefined {
  const objects = documents.map(({ object }) => object);
  const webhooksOf = (configuration: unknown): ValidatingWebhook[] =>
    (member(configuration, 'webhooks') ?? []) as ValidatingWebhook[];
  const added = webhooksOf(desired)
    .filter(({ failurePolicy }) => failurePolicy !== 'Ignore')
    .filter(({ name }) => !webhooksOf(live).some((present) => present.name === name));
  for (const webhook of added) {
    if (desired.metadata.annotations?.[INJECT_CA_FROM] && !hasCertManager) {
      return 'for cert-manager, without which it would refuse all that it matches';
    }
    const servers = serversOf(webhook, objects);
    const blocked = servers.find((server) => matchesPodsOf(webhook, server, objects));
    if (blocked && !servers.some((server) => hasReadyPod(server, workloads))) {
      return `for a ready pod of ${blocked.kind} ${keyOf(blocked)}, which it would keep from starting`;
    }
  }
  return undefined;
}

function serversOf({ clientConfig }: ValidatingWebhook, objects: KubeObject[]): Workload[] {
  const ref = clientConfig.service;
  const service = objects.find((it) => ref && it.kind === 'Service' && keyOf(it) === keyOf(ref));
  const matchLabels = (service as Service | undefined)?.spec?.selector;
  return (objects as Workload[]).filter(({ metadata, spec }) => {
    const labels = (spec as Partial<Workload['spec']>)?.template?.metadata?.labels;
    const isBeside = metadata.namespace === ref?.namespace;
    return isBeside && matchLabels && labels && matchesSelector({ matchLabels }, labels);
  });
}

/** Labels that only the cluster's namespace has are unknown here, so it may wait needlessly. */
function matchesPodsOf(
  { rules = [], namespaceSelector, objectSelector }: ValidatingWebhook,
  { metadata: { namespace = '' }, spec }: Workload,
  objects: KubeObject[],
): boolean {
  const has = (list: unknown, ...words: string[]): boolean =>
    Array.isArray(list) && ['*', ...words].some((word) => list.includes(word));
  const home = objects.find((it) => it.kind === 'Namespace' && it.metadata.name === namespace);
  const homeLabels = { ...home?.metadata.labels, 'kubernetes.io/metadata.name': namespace };
  return (
    rules.some(
      (rule) =>
        has(rule.apiGroups, '') &&
        has(rule.operations, 'CREATE') &&
        has(member(rule, 'resources'), 'pods', 'pods/*', '*/*'),
    ) &&
    matchesSelector(namespaceSelector ?? {}, homeLabels) &&
    matchesSelector(objectSelector ?? {}, spec?.template.metadata?.labels ?? {})
  );
}

function hasReadyPod(wanted: Workload, workloads: readonly Workload[]): boolean {
  const { status } =
    workloads.find((it) => it.kind === wanted.kind && keyOf(it) === keyOf(wanted)) ?? {};
  return Boolean(member(status, 'readyReplicas') ?? member(status, 'numberReady'));
}
