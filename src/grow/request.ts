import { UserError } from '../base/errors.js';
import { quote } from '../base/text.js';
import { parseClaimSize } from '../growth/stateful-sets/plan.js';
import { CLAIM, NAME, selectorOf, SET, splitTarget } from './target.js';

/** Without a size, only the class changes. */
type Target =
  | { readonly kind: 'claim'; readonly name: string; readonly bytes?: bigint | undefined }
  /** `sizes` can be read only once the set's templates are known. */
  | { readonly kind: 'set'; readonly name: string; readonly sizes?: string | undefined }
  | { readonly kind: 'selector'; readonly selector: string; readonly bytes?: bigint | undefined };

export interface RequestFlags {
  readonly selector?: string | undefined;
  readonly attributesClass?: string | undefined;
  readonly updateOwner?: boolean | undefined;
  readonly yes?: boolean | undefined;
}

export type GrowRequest = Target & Omit<RequestFlags, 'selector'>;

const USAGE = 'write it like pvc/NAME 20Gi, sts/NAME data=20Gi or -l app=db 20Gi';

/**
 * Reads `KIND/NAME SIZE...` or `KIND NAME SIZE...`, with kubectl's spellings of the kinds. With a
 * selector it reads `SIZE` or `pvc SIZE`.
 */
export function parseRequest(
  words: readonly string[],
  { selector, attributesClass, updateOwner, yes }: RequestFlags = {},
): GrowRequest {
  if (attributesClass !== undefined && !NAME.test(attributesClass)) {
    throw new UserError(`${quote(attributesClass)} is not the name of a VolumeAttributesClass`);
  }
  const target = selector === undefined ? parseNamed(words) : parseSelected(words, selector);
  if ((target.kind === 'set' ? target.sizes : target.bytes) === undefined) {
    if (!attributesClass) throw new UserError(`the size is missing: ${USAGE}`);
    if (updateOwner) throw new UserError('--update-owner raises only a size: give one');
  }
  return { ...target, attributesClass, updateOwner, yes };
}

function parseNamed([first, ...rest]: readonly string[]): Target {
  if (first === undefined) throw new UserError(`name what shall grow: ${USAGE}`);
  const { kind, name, rest: sizes } = splitTarget(first, rest);
  if (!CLAIM.test(kind) && !SET.test(kind)) {
    throw new UserError(`${JSON.stringify(kind)} is not a kind that can grow: ${USAGE}`);
  }
  if (!NAME.test(name)) throw new UserError(`${JSON.stringify(name)} is not a name: ${USAGE}`);
  if (CLAIM.test(kind)) return { kind: 'claim', name, bytes: parseSize(sizes) };
  return { kind: 'set', name, sizes: hasSize(sizes) ? sizes.join(',') : undefined };
}

function parseSelected(words: readonly string[], text: string): Target {
  const selector = selectorOf(text);
  const sizes = CLAIM.test(words[0] ?? '') ? words.slice(1) : words;
  const [first = ''] = sizes;
  if (/^[a-z]/i.test(first)) {
    throw new UserError(
      `-l selects claims and takes only a size, not ${quote(first)}: write it like -l app=db 20Gi`,
    );
  }
  return { kind: 'selector', selector, bytes: parseSize(sizes) };
}

function parseSize(words: readonly string[]): bigint | undefined {
  return hasSize(words) ? parseClaimSize(words.join(' ')) : undefined;
}

/** An empty word, as from an unset variable, is a missing size and not the wish for none. */
function hasSize(words: readonly string[]): boolean {
  if (words.length === 0) return false;
  if (/[^\s,]/.test(words.join(''))) return true;
  throw new UserError(`the size is missing: ${USAGE}`);
}
