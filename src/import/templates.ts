import { decodeText } from '../base/decode-text.js';
import { UserError } from '../base/errors.js';
import { member } from '../base/json.js';
import { placeholdersIn } from '../drivers/manifests/placeholders.js';
import type { ManifestSource } from '../drivers/manifests/render.js';
import type { Manifest } from '../kube/yaml/documents.js';
import { containersOf } from './variables.js';

export interface TemplateVerdict {
  /** Whether `${NAME}` is filled. */
  readonly isTemplate: boolean;
  /** The placeholders without whose values no driver would run. */
  readonly needed: readonly string[];
}

/**
 * Whether the manifests are templates. What Helm has printed never is, since filling it would change
 * its scripts and passwords too.
 *
 * @throws UserError if there are values, and nothing that they would fill.
 */
export function judgeTemplates(
  sources: readonly ManifestSource[],
  objects: readonly Manifest[],
  values: Readonly<Record<string, string>> | undefined,
): TemplateVerdict {
  const needed = [...new Set(objects.flatMap(placeholdersNeededBy))];
  if (sources.some(isFromHelm)) {
    if (values) throw new UserError('--value: ${...} in a chart stays text; set it in the chart');
    return { isTemplate: false, needed };
  }
  if (!values) return { isTemplate: needed.length > 0, needed };
  if (placeholdersIn(JSON.stringify(objects)).length > 0) return { isTemplate: true, needed };
  throw new UserError('--value: these manifests have no placeholders; leave the flag out');
}

/** `helm template` and `helm get manifest` begin each document so. */
export function isFromHelm({ content }: ManifestSource): boolean {
  return /^# Source: [^\s/]+\/\S+\s*$/m.test(decodeText(Buffer.from(content)));
}

/** Those in the places where `${NAME}` is of no use as text. */
function placeholdersNeededBy(object: Manifest): string[] {
  return [
    member(object.metadata, 'name'),
    member(object.metadata, 'namespace'),
    ...containersOf(object).map((container) => member(container, 'image')),
  ].flatMap((text) => (typeof text === 'string' ? placeholdersIn(text) : []));
}
