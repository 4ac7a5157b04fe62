import { hashOf, member, stableJson } from '../base/json.js';
import {
  configMapName,
  INDEX_KEY,
  indexType,
  MANIFESTS_OF,
  MANIFESTS_VERSION,
  VERSION_LENGTH,
  type ImportIndex,
} from '../drivers/manifests/imported.js';
import type { ConfigMap } from '../kube/resources.js';
import type { Manifest } from '../kube/yaml/documents.js';
import { writeYaml } from '../kube/yaml/write.js';

/**
 * `kubectl apply` copies each object, as JSON, into an annotation of at most 256 KiB. This much is
 * for the manifests, and the rest for the index and the metadata.
 */
const ROOM = 200 * 1024;

/** Long lines stay whole, so that a review of two versions shows what has changed. */
export const unfolded = { lineWidth: 0, blockQuote: 'literal' } as const;

export interface Packing extends Pick<ImportIndex, 'placeholders' | 'secrets'> {
  readonly driver: string;
  /** Stowage's own. */
  readonly namespace: string;
}

/** Immutable ConfigMaps with a key for each object. The same objects, in any order, give the same names. */
export function pack(objects: readonly Manifest[], packing: Packing): ConfigMap[] {
  const { driver, namespace, placeholders, secrets } = packing;
  const parts = fill(textsOf(objects));
  const version = hashOf([parts, placeholders, secrets]).slice(0, VERSION_LENGTH);
  const names = parts.map((_, position) => configMapName(driver, version, position));
  const index: ImportIndex = { ...indexType, continuedIn: names.slice(1), placeholders, secrets };
  const labels = { [MANIFESTS_OF]: driver, [MANIFESTS_VERSION]: version };
  return names.map((name, position) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace, labels },
    immutable: true,
    data: { ...(position === 0 && { [INDEX_KEY]: writeYaml(index) }), ...parts[position] },
  }));
}

function textsOf(objects: readonly Manifest[]): [key: string, text: string][] {
  const entries = objects.map((object): [string, string] => {
    const identity = ['namespace', 'name'].map((field) => member(object.metadata, field));
    const exact = [object.kind, ...identity].filter(Boolean).join('_');
    // A role's name may hold what a key cannot, such as a colon.
    const key = /^([\w-]\.?){1,110}[\w-]$/.test(exact)
      ? exact
      : `${exact.replace(/[^\w-]/g, '-').slice(0, 200)}_${hashOf(identity).slice(0, 8)}`;
    return [`${key}.yaml`, writeYaml(JSON.parse(stableJson(object)), unfolded)];
  });
  return entries.sort(([a], [b]) => (a < b ? -1 : 1));
}

function fill(texts: readonly [string, string][]): Record<string, string>[] {
  const parts: Record<string, string>[] = [];
  let part: Record<string, string> = {};
  let room = 0;
  for (const [key, text] of texts) {
    for (const piece of piecesOf(text)) {
      const size = sizeOf(key) + sizeOf(piece);
      if (size > room) {
        parts.push((part = {}));
        room = ROOM;
      }
      part[key] = (part[key] ?? '') + piece;
      room -= size;
    }
  }
  return parts;
}

/** Halves the text, at a line that is near the middle if there is one, until each piece fits. */
function piecesOf(text: string): string[] {
  if (sizeOf(text) <= ROOM) return [text];
  const middle = Math.floor(text.length / 2);
  const lineStart = text.lastIndexOf('\n', middle) + 1;
  const splitsPair = (text.codePointAt(middle - 1) ?? 0) > 0xffff;
  const cut = lineStart > middle / 2 ? lineStart : middle - Number(splitsPair);
  return [...piecesOf(text.slice(0, cut)), ...piecesOf(text.slice(cut))];
}

/** As kubectl writes JSON, with six bytes for each of `<`, `>` and `&`. */
function sizeOf(text: string): number {
  return Buffer.byteLength(JSON.stringify(text)) + 5 * (text.match(/[<>&]/g)?.length ?? 0) + 1;
}
