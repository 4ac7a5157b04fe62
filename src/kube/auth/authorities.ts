import { readFileSync, statSync } from 'node:fs';
import { decodeText } from '../../base/decode-text.js';
import { certificates, LARGEST_FILE_BYTES, type Material } from './credentials-files.js';

/**
 * Checks the certificates, and gives a function that reads their file again, if they have one. That
 * is done for each new connection, whose handshake costs far more. While the file is absent or
 * torn, as it can be during a rotation, the last good certificates stay.
 */
export function rereadingAuthorities(first: Material): () => string {
  let { text } = first;
  let pem = certificates(first);
  return () => {
    try {
      const latest = first.path === undefined ? text : (readIfRegular(first.path) ?? text);
      if (latest !== text) [pem, text] = [certificates({ ...first, text: latest }), latest];
    } catch {
      // The next connection tries again.
    }
    return pem;
  };
}

/** A pipe can be read only once, and a second try may wait for ever. */
function readIfRegular(path: string): string | undefined {
  const file = statSync(path);
  return file.isFile() && file.size <= LARGEST_FILE_BYTES
    ? decodeText(readFileSync(path))
    : undefined;
}
