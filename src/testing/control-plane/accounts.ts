import type { SubjectAccessReviewSpec } from 'kubernetes-types/authorization/v1.js';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import type { Endpoint } from './endpoint.js';
import { poll } from '../poll.js';

export interface AccountOptions {
  /** Created if it does not exist. */
  readonly namespace: string;
  readonly name: string;
  /** What the account may do everywhere. */
  readonly clusterRules?: readonly PolicyRule[];
  /** What the account may do in its own namespace. */
  readonly rules?: readonly PolicyRule[];
}

const RBAC = 'rbac.authorization.k8s.io';
const ALREADY_EXISTS = 409;
const TOKEN_LIFETIME_SECONDS = 365 * 24 * 60 * 60;

/** Creates a ServiceAccount, waits until its rules are in force, and returns a token for it. */
export async function createServiceAccount(
  api: Endpoint,
  account: AccountOptions,
): Promise<string> {
  const { namespace, name } = account;
  const accounts = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts`;
  await api.post('/api/v1/namespaces', { metadata: { name: namespace } }, [ALREADY_EXISTS]);
  // An existing account is refused: it may have more rights than were asked for.
  await api.post(accounts, { metadata: { name } });
  await grant(api, account, account.clusterRules ?? []);
  await grant(api, account, account.rules ?? [], namespace);
  const request = await api.post<{ status: { token: string } }>(`${accounts}/${name}/token`, {
    spec: { expirationSeconds: TOKEN_LIFETIME_SECONDS },
  });
  return request.status.token;
}

async function grant(
  api: Endpoint,
  account: AccountOptions,
  rules: readonly PolicyRule[],
  namespace?: string,
): Promise<void> {
  if (rules.length === 0) return;
  const user = `system:serviceaccount:${account.namespace}:${account.name}`;
  const metadata = { name: `stowage-testing:${account.namespace}:${account.name}` };
  const kind = namespace ? 'Role' : 'ClusterRole';
  const path = `/apis/${RBAC}/v1/${namespace ? `namespaces/${namespace}/role` : 'clusterrole'}`;
  await api.post(`${path}s`, { metadata, rules });
  await api.post(`${path}bindings`, {
    metadata,
    roleRef: { apiGroup: RBAC, kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', namespace: account.namespace, name: account.name }],
  });

  // The authorizer reads from a cache, which lags behind these writes.
  for (const rule of rules) {
    const isInForce = await poll(async () => {
      const review = await api.post<{ status: { allowed: boolean } }>(
        '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        { spec: { user, ...sampleRequest(rule, namespace) } },
      );
      return review.status.allowed;
    });
    if (!isInForce) throw new Error(`${user} was never allowed ${JSON.stringify(rule)}.`);
  }
}

/** One request that `rule` allows. */
function sampleRequest(rule: PolicyRule, namespace?: string): SubjectAccessReviewSpec {
  const verb = rule.verbs[0];
  const path = rule.nonResourceURLs?.[0];
  if (path) return { nonResourceAttributes: { verb, path } };
  const [resource, subresource] = rule.resources?.[0]?.split('/') ?? [];
  const group = rule.apiGroups?.[0];
  const name = rule.resourceNames?.[0];
  return { resourceAttributes: { verb, group, resource, subresource, namespace, name } };
}
