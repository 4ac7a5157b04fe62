import type { TokenRequest } from 'kubernetes-types/authentication/v1.js';
import { UserError } from '../../base/errors.js';
import { isNotFound } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { CredentialSource } from '../../kube/connection.js';
import { RenewingCredentials } from '../../kube/auth/credentials.js';
import type { ObjectRef } from '../../kube/object.js';
import { objectPath } from '../../kube/resource.js';
import { serviceAccounts } from '../../kube/resources.js';

// The shortest that the API server grants.
const LIFETIME_MS = 600_000;
const YOUNGEST_REJECTED_MS = 60_000;

/** Short-lived tokens of a ServiceAccount, each used for five minutes. */
export function accountToken(client: Client, account: ObjectRef): CredentialSource {
  const { clock } = client;
  let issuedAt = -Infinity;
  const tokens = new RenewingCredentials(clock, async () => {
    const token = await requestToken(client, account);
    issuedAt = clock.monotonic();
    return {
      credentials: { headers: { authorization: `Bearer ${token}` } },
      freshForMs: LIFETIME_MS / 2,
      validForMs: LIFETIME_MS * 0.9,
    };
  });
  return {
    get: () => tokens.get(),
    reject(credentials) {
      // Nodes that refuse every token must not cost a new one each.
      if (clock.monotonic() - issuedAt >= YOUNGEST_REJECTED_MS) tokens.reject(credentials);
    },
  };
}

async function requestToken(client: Client, account: ObjectRef): Promise<string> {
  const name = `${account.namespace}/${account.name}`;
  try {
    const { status } = await client.request<TokenRequest>({
      method: 'POST',
      path: objectPath(serviceAccounts, account, 'token'),
      body: { spec: { expirationSeconds: LIFETIME_MS / 1000 } },
    });
    if (!status?.token) throw new Error(`the API server gave no token for ${name}`);
    return status.token;
  } catch (cause) {
    if (!isNotFound(cause)) throw cause;
    throw new UserError(`the ServiceAccount ${name} for kubelets does not exist; create it`, {
      cause,
    });
  }
}
