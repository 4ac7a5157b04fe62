import { writeFile } from 'node:fs/promises';
import { stringify } from 'yaml';
import { fixedCredentials } from '../../kube/auth/credentials.js';
import type { Connection, Credentials } from '../../kube/connection.js';
import type { Identity } from '../../base/certificates.js';

/** One user's way into a control plane, in both forms. */
export interface Access {
  /** The path of a kubeconfig file that needs no other file. */
  readonly kubeconfig: string;
  readonly connection: Connection;
}

interface AccessOptions {
  readonly server: string;
  readonly ca: string;
  readonly namespace?: string;
  readonly user: Identity | { readonly token: string };
}

const NAME = 'stowage-local';

/** Writes a kubeconfig that only its owner can read. */
export async function writeAccess(path: string, options: AccessOptions): Promise<Access> {
  const { server, ca, namespace = 'default', user } = options;
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME, namespace } }],
    clusters: [{ name: NAME, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [
      {
        name: NAME,
        user:
          'token' in user
            ? { token: user.token }
            : { 'client-certificate-data': base64(user.cert), 'client-key-data': base64(user.key) },
      },
    ],
  };
  await writeFile(path, stringify(config), { mode: 0o600 });

  const fixed: Credentials =
    'token' in user
      ? { headers: { authorization: `Bearer ${user.token}` } }
      : { cert: user.cert, key: user.key };
  const credentials = fixedCredentials(fixed);
  return { kubeconfig: path, connection: { server, ca, namespace, credentials } };
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
