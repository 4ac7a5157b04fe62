import { z } from 'zod';
import { STOWAGE_API } from '../../base/api-group.js';
import { checkDocument, objectName } from '../../kube/crd.js';
import type { ConfigMap } from '../../kube/resources.js';
import { readDocuments } from '../../kube/yaml/documents.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import type { ManifestSource } from './render.js';

// How `stowage import` stores one version of a driver's manifests. The spec names the first
// ConfigMap, whose index names the others. A key that several of them have is one text, in pieces.

export const INDEX_KEY = 'stowage-import.yaml';
/** The labels of each ConfigMap: the StorageDriver's name, and the hash of the whole version. */
export const MANIFESTS_OF = 'stowage.dev/manifests-of';
export const MANIFESTS_VERSION = 'stowage.dev/manifests-version';

/** A Stowage that knows no imports refuses this kind, and so applies no half of a driver. */
export const indexType = {
  apiVersion: `${STOWAGE_API.group}/${STOWAGE_API.version}`,
  kind: 'ImportedManifests',
} as const;

const indexSchema = z.strictObject({
  apiVersion: z.literal(indexType.apiVersion),
  kind: z.literal(indexType.kind),
  continuedIn: z.array(objectName()).default([]),
  /** Whether `${NAME}` is filled. In a chart it is text. */
  placeholders: z.boolean().default(false),
  /** The Secrets that came with the manifests. A change restarts the pods that use it. */
  secrets: z.array(z.strictObject({ namespace: z.string(), name: z.string() })).default([]),
});

export type ImportIndex = z.output<typeof indexSchema>;

export const VERSION_LENGTH = 10;

/** Whether `stowage import` would give this name to a version's first ConfigMap. */
export function isImportedName(driver: string, name: string): boolean {
  const version = name.slice(-VERSION_LENGTH);
  return /^[\da-f]+$/.test(version) && name === configMapName(driver, version, 0);
}

/** @param position From 0. */
export function configMapName(driver: string, version: string, position: number): string {
  return `${driver}-${version}${position > 0 ? `-${position + 1}` : ''}`;
}

/**
 * `undefined` for a ConfigMap that was made by hand.
 * @throws DocumentError if the index has been damaged.
 */
export function indexOf({ metadata, data }: ConfigMap): ImportIndex | undefined {
  const text = data?.[INDEX_KEY];
  if (text === undefined) return undefined;
  const source = `ConfigMap ${metadata.name}, key ${INDEX_KEY}`;
  const [document] = readDocuments(text, source);
  if (!document) throw new DocumentError({ source }, 'is empty; run stowage import again');
  return checkDocument(indexSchema, document);
}

/** The manifests in all the ConfigMaps of one version, which must be in their order. */
export function importedSources(configMaps: readonly ConfigMap[]): ManifestSource[] {
  const sources = new Map<string, { name: string; content: string }>();
  for (const { metadata, data = {} } of configMaps) {
    for (const [key, piece] of Object.entries(data)) {
      const source = sources.get(key) ?? {
        name: `ConfigMap ${metadata.name}, key ${key}`,
        content: '',
      };
      sources.set(key, { ...source, content: source.content + piece });
    }
  }
  sources.delete(INDEX_KEY);
  return [...sources].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, source]) => source);
}
