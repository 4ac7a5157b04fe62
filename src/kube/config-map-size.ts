import { isRecord, member } from '../base/json.js';
import type { ManifestDocument } from './yaml/documents.js';
import { DocumentError } from './yaml/errors.js';

const LARGEST_CONFIG_MAP = 2 ** 20;

/** @throws DocumentError if the API server would refuse the ConfigMap for its size. */
export function checkConfigMapSize({ object, placeOf }: ManifestDocument, cure: string): void {
  const sizeOf = (field: string, encoding: BufferEncoding): number => {
    const values = member(object, field);
    return Object.values(isRecord(values) ? values : {})
      .map((value) => (typeof value === 'string' ? Buffer.byteLength(value, encoding) : 0))
      .reduce((sum, bytes) => sum + bytes, 0);
  };
  const bytes = sizeOf('data', 'utf8') + sizeOf('binaryData', 'base64');
  if (bytes <= LARGEST_CONFIG_MAP) return;
  throw new DocumentError(
    placeOf(['data']),
    `holds ${bytes} bytes, and a ConfigMap is limited to 1 MiB (${LARGEST_CONFIG_MAP} bytes); ${cure}`,
  );
}
