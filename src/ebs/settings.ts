import { member } from '../base/json.js';
import type { EbsDriverSpec } from './ebs-driver.js';
import { CONTROLLER_ACCOUNT, DEFAULT_NAMESPACE, NODE_ACCOUNT } from './names.js';

/** A spec, and what the manifests depend on in the cluster. */
export interface EbsRenderInput {
  readonly spec?: EbsDriverSpec | undefined;
  /** The nodes that could run the controller. Default: several. */
  readonly nodeCount?: number | undefined;
  /** Whether the cluster has the snapshot kinds. Default: false. */
  readonly hasSnapshots?: boolean | undefined;
}

/** The input with its defaults filled in. */
export interface Settings extends EbsDriverSpec {
  readonly namespace: string;
  readonly replicas: number;
  /** Without a slash at its end. */
  readonly kubeletDir: string;
  readonly hasSnapshots: boolean;
  readonly controllerAccount: string;
  readonly nodeAccount: string;
}

/**
 * The entries of `env` that a field of the spec overrules. An imported spec has the chart's optional
 * keys and endpoint there, which must not defeat a field that is set later.
 */
export function overruledIn(spec: EbsDriverSpec, part: 'controller' | 'node'): string[] {
  const secret = spec.credentials?.secret;
  const fields: Record<string, string | undefined> = {
    AWS_REGION: spec.region,
    ...(part === 'controller' && {
      AWS_EC2_ENDPOINT: spec.ec2Endpoint,
      AWS_ACCESS_KEY_ID: secret,
      AWS_SECRET_ACCESS_KEY: secret,
    }),
  };
  return (spec[part]?.env ?? []).map(({ name }) => name).filter((name) => member(fields, name));
}

function withoutOverruled<P extends 'controller' | 'node'>(
  spec: EbsDriverSpec,
  part: P,
): EbsDriverSpec[P] {
  const overruled = overruledIn(spec, part);
  const settings = spec[part];
  return (
    settings && { ...settings, env: settings.env?.filter((it) => !overruled.includes(it.name)) }
  );
}

export function settingsOf(input: EbsRenderInput): Settings {
  const { spec = {}, nodeCount, hasSnapshots = false } = input;
  return {
    ...spec,
    controller: withoutOverruled(spec, 'controller'),
    node: withoutOverruled(spec, 'node'),
    namespace: spec.namespace ?? DEFAULT_NAMESPACE,
    replicas: spec.replicas ?? (nodeCount === 1 ? 1 : 2),
    kubeletDir: spec.kubeletDir?.replace(/\/$/, '') ?? '/var/lib/kubelet',
    hasSnapshots,
    controllerAccount: spec.controller?.serviceAccount?.name ?? CONTROLLER_ACCOUNT,
    nodeAccount: spec.node?.serviceAccount?.name ?? NODE_ACCOUNT,
  };
}
