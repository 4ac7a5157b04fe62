// The Encoding Standard's "decode": UTF-8, or UTF-16 where a byte order mark says so, as in files
// that PowerShell writes. The mark is dropped, and a byte that makes no sense becomes U+FFFD.
export { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
