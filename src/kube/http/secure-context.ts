import { createSecureContext, type SecureContext } from 'node:tls';
import { messageOf, UserError } from '../../base/errors.js';
import type { Credentials, CredentialSource } from '../connection.js';

type Material = Readonly<Record<'ca' | 'cert' | 'key', string | undefined>>;

/** Making one takes longer than a request, and each node is reached with the same. */
const latest = new WeakMap<CredentialSource, Material & { readonly context: SecureContext }>();

export function secureContextFor(
  source: CredentialSource,
  ca: string | undefined,
  { cert, key }: Credentials,
): SecureContext {
  const known = latest.get(source);
  if (known && known.ca === ca && known.cert === cert && known.key === key) return known.context;
  try {
    // Go trusts every certificate that it is given, while OpenSSL would insist on a root. On the
    // built-in authorities this option would make Node 20 forget NODE_EXTRA_CA_CERTS.
    const allowPartialTrustChain = ca !== undefined;
    const context = createSecureContext({ ca, cert, key, allowPartialTrustChain });
    latest.set(source, { ca, cert, key, context });
    return context;
  } catch (error) {
    throw new UserError(
      `cannot use the client certificate (${messageOf(error)}); check that it and its key belong together`,
    );
  }
}
