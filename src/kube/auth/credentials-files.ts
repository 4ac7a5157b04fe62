import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { decodeText } from '../../base/decode-text.js';
import { errorCode, UserError } from '../../base/errors.js';
import type { Credentials } from '../connection.js';

/** Text that may be secret, and the words by which an error names it instead. */
export interface Material {
  readonly text: string;
  readonly origin: string;
  /** The file that it came from, if any. */
  readonly path?: string;
}

const LARGEST_FILE_MIB = 4;
export const LARGEST_FILE_BYTES = LARGEST_FILE_MIB * 2 ** 20;
const READ_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist: correct the path',
  ENOTDIR: 'does not exist: correct the path',
  EACCES: 'may not be read by this user: correct its owner or permissions',
  EISDIR: 'is a directory: name a file',
};

/** Reads a small file or pipe, in UTF-8 or UTF-16. A failure is a `UserError` about `origin`. */
export async function readMaterial(path: string, origin: string): Promise<Material> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(path, { end: LARGEST_FILE_BYTES }))
      chunks.push(chunk as Buffer);
  } catch (cause) {
    const code = errorCode(cause) ?? 'unknown error';
    const problem = READ_FAILURES[code] ?? `cannot be read (${code}): check the path`;
    throw new UserError(`${origin} ${problem}`, { cause });
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > LARGEST_FILE_BYTES) {
    throw new UserError(
      `${origin} is over ${LARGEST_FILE_MIB} MiB: check that it is the right file`,
    );
  }
  return { text: decodeText(bytes), origin, path };
}

/** Like `readMaterial`, but a file that does not exist is `undefined`. */
export async function findMaterial(path: string, origin: string): Promise<Material | undefined> {
  try {
    return await readMaterial(path, origin);
  } catch (error) {
    const code = error instanceof UserError ? errorCode(error.cause) : undefined;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Whether a key, token or kubeconfig was pasted where its path belongs, and must not be echoed. */
export function isPastedContent(path: string): boolean {
  return /\n|-----BEGIN|^\{\s*"|^(LS0tLS1|eyJ|YXBpVmVyc2lvbj)|^[\w+=-]{200}/.test(path.trim());
}

export function bearerToken({ text, origin }: Material): Credentials {
  const token = text.trim();
  if (!token) throw new UserError(`${origin} is empty: put a token in it`);
  if (/[^ -~]/.test(token)) {
    throw new UserError(
      `${origin} has a line break or a non-ASCII character: copy the token again`,
    );
  }
  return { headers: { authorization: `Bearer ${token}` } };
}

/** Returns the sound PEM certificates in the text. As in kubectl, damaged ones are passed over. */
export function certificates({ text, origin }: Material): string {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
  if (!blocks) {
    throw new UserError(
      `${origin} is not a PEM certificate: supply one that starts with -----BEGIN CERTIFICATE-----`,
    );
  }
  const sound = blocks.map(checkedCertificate).join('');
  if (!sound) throw new UserError(`${origin} has a damaged certificate: copy it again`);
  return sound;
}

function checkedCertificate(block: string): string {
  try {
    return new X509Certificate(block).toString();
  } catch {
    return '';
  }
}

/** Checks that a certificate and a key are PEM and belong together. */
export function clientCertificate(certificate: Material, key: Material): Credentials {
  const cert = certificates(certificate);
  if (!new X509Certificate(cert).checkPrivateKey(privateKey(key))) {
    throw new UserError(
      `${key.origin} does not match the client certificate: supply the key that it was issued for`,
    );
  }
  return { cert, key: key.text };
}

function privateKey({ text, origin }: Material): KeyObject {
  try {
    // With a passphrase given, OpenSSL never prompts for one.
    return createPrivateKey({ key: text, passphrase: '' });
  } catch {
    throw new UserError(`${origin} is not a PEM private key: supply one, without a passphrase`);
  }
}
