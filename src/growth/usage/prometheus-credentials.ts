import { UserError } from '../../base/errors.js';
import type { Credentials, CredentialSource } from '../../kube/connection.js';
import { bearerToken, isPastedContent, readMaterial } from '../../kube/auth/credentials-files.js';
import type { Material } from '../../kube/auth/credentials-files.js';
import { rereading, type CredentialReader } from '../../kube/auth/credentials.js';

const HEADER = /^([\w!$%&'*+.^`|~-]+)[ \t]*:(.*)$/;
/** They would change how the request or its answer is framed. */
const RESERVED = /^(accept-encoding|connection|content-length|expect|transfer-encoding|upgrade)$/;

interface CredentialFiles {
  readonly tokenFile?: string | undefined;
  readonly headersFile?: string | undefined;
}

/** Reads the files for each query. Once one has been read, its last good content outlasts a failure. */
export function prometheusCredentials(files: CredentialFiles): CredentialSource {
  const { tokenFile, headersFile } = files;
  const readers: CredentialReader[] = [];
  if (tokenFile !== undefined) readers.push(() => readToken(tokenFile));
  if (headersFile !== undefined) {
    readers.push(() => readHeaders(headersFile, { hasToken: tokenFile !== undefined }));
  }
  const read = rereading(readers);
  return { get: async () => (await read()).credentials, reject: () => undefined };
}

async function readToken(path: string): Promise<Credentials> {
  if (isPastedContent(path)) {
    throw new UserError('--prometheus-token-file was given a token; give the path of its file');
  }
  return bearerToken(await readMaterial(path, `--prometheus-token-file ${path}`));
}

async function readHeaders(
  path: string,
  { hasToken }: { hasToken: boolean },
): Promise<Credentials> {
  if (isPastedContent(path) || /^[\w-]+:(?![\\/])/.test(path)) {
    throw new UserError('--prometheus-headers-file was given a header; give the path of its file');
  }
  const file = await readMaterial(path, `--prometheus-headers-file ${path}`);
  const headers = parseHeaders(file);
  if (hasToken && 'authorization' in headers) {
    throw new UserError(
      `${file.origin} has an Authorization header, and --prometheus-token-file sets one too; drop one`,
    );
  }
  return { headers };
}

/** Headers by their lower-case names. Errors quote nothing, since any line may hold a password. */
export function parseHeaders({ text, origin }: Material): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [index, untrimmed] of text.split(/\r\n?|\n/).entries()) {
    const line = untrimmed.trim();
    if (!line || line.startsWith('#') || line === '---') continue;
    const refuse = (problem: string): Error =>
      new UserError(`${origin}, line ${index + 1}, ${problem}`);
    const [, typedName, rest = ''] = HEADER.exec(line) ?? [];
    if (!typedName) throw refuse('is not a header; write it like X-Scope-OrgID: tenant');
    const name = typedName.toLowerCase();
    const value = valueIn(rest);
    if (!value) throw refuse('has no value; add one, or remove the line');
    if (/[^\t -~]/.test(value)) throw refuse('has a character that is not ASCII; type it again');
    if (RESERVED.test(name)) throw refuse('has a header that Stowage decides on; remove it');
    if (headers.has(name)) throw refuse('repeats an earlier header; keep one');
    headers.set(name, value);
  }
  if (headers.size === 0) {
    throw new UserError(`${origin} has no header; write one like X-Scope-OrgID: tenant`);
  }
  return Object.fromEntries(headers);
}

/** The file looks like YAML, so people write quotes and comments as they would there. */
function valueIn(rest: string): string {
  const quoted = /^(["'])(.*?)\1(?:\s+#.*)?$/.exec(rest.trim())?.[2];
  return quoted ?? rest.replace(/\s#.*/, '').trim();
}
