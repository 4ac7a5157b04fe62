import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/**
 * UTF-8, or UTF-16 where a byte order mark says so, as in files that PowerShell writes. The mark is
 * dropped. A byte that makes no sense becomes U+FFFD, or with `fatal` throws.
 */
export function decodeText(bytes: Uint8Array, { fatal = false } = {}): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal }).decode(bytes);
}
