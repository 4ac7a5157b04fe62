import { messageOf, UserError } from '../base/errors.js';
import { quote } from '../base/text.js';
import { CLAIM, NAME, selectorOf, SET, splitTarget } from '../grow/target.js';
import { parseClaimSize } from '../growth/stateful-sets/plan.js';
import { duration } from '../kube/schemas.js';
import type { MoveSpec } from '../moves/kind.js';

export type Target =
  | { readonly kind: 'claim' | 'move'; readonly name: string }
  | { readonly kind: 'set'; readonly name: string; readonly templates?: string[] | undefined }
  | { readonly kind: 'selector'; readonly selector: string };

export interface RequestFlags {
  readonly selector?: string;
  readonly class?: string;
  readonly size?: string;
  readonly template?: string;
  readonly keepOldFor?: string;
  readonly manualCutover?: boolean;
  readonly cutover?: boolean;
  readonly rollback?: boolean;
  readonly parallel?: number;
  readonly wait?: boolean;
}

export type Wish = Omit<MoveSpec, 'claimName' | 'rollback'>;

export interface MoveRequest {
  /** Without a class or a size, there is only something to follow. */
  readonly verb: 'Move' | 'Follow' | 'Cutover' | 'Rollback';
  readonly target: Target;
  readonly wish: Wish;
  readonly parallel: number;
  readonly waits: boolean;
}

const MOVE = /^(volumemoves?(\.stowage\.dev)?|moves?)$/i;
const USAGE = 'write it like pvc/NAME, sts/NAME or -l app=db, with --class or --size';

export function parseMoveRequest(words: readonly string[], flags: RequestFlags): MoveRequest {
  const target = parseTarget(words, flags);
  const verb = verbOf(flags);
  if (flags.template !== undefined && target.kind !== 'set') {
    throw new UserError('--template picks among the claims of a StatefulSet: give sts/NAME');
  }
  if (flags.parallel !== undefined && target.kind !== 'selector') {
    throw new UserError('--parallel needs -l: the claims of one workload move one at a time');
  }
  if (verb === 'Move' && target.kind === 'move') {
    throw new UserError('the class and size of a move cannot change: name the claim, as pvc/NAME');
  }
  const { parallel = 1, wait: waits = true } = flags;
  return { verb, target, wish: parseWish(flags), parallel, waits };
}

function verbOf(flags: RequestFlags): MoveRequest['verb'] {
  if (flags.cutover && flags.rollback) {
    throw new UserError('--cutover and --rollback contradict each other: drop one');
  }
  const [given] = Object.entries({
    '--class': flags.class,
    '--size': flags.size,
    '--keep-old-for': flags.keepOldFor,
    '--manual-cutover': flags.manualCutover,
  }).flatMap(([flag, value]) => (value === undefined ? [] : flag));
  if (flags.cutover ?? flags.rollback) {
    if (!given) return flags.cutover ? 'Cutover' : 'Rollback';
    const flag = flags.cutover ? '--cutover' : '--rollback';
    throw new UserError(
      `${flag} acts on a move that exists, and ${given} is for a new one: drop one`,
    );
  }
  if ((flags.class ?? flags.size) !== undefined) return 'Move';
  if (!given) return 'Follow';
  const edit =
    given === '--keep-old-for' ? ', or change spec.keepOldFor in the VolumeMove that exists' : '';
  throw new UserError(`${given} is for a new move: give --class or --size too${edit}`);
}

function parseTarget(words: readonly string[], { selector, template }: RequestFlags): Target {
  const [first, ...others] = words;
  if (selector !== undefined) {
    const [extra] = CLAIM.test(first ?? '') ? others : words;
    if (extra === undefined) return { kind: 'selector', selector: selectorOf(selector) };
    throw new UserError(`-l selects the claims, so ${quote(extra)} is one word too many: ${USAGE}`);
  }
  if (first === undefined) throw new UserError(`name what shall move: ${USAGE}`);
  const { kind, name, rest } = splitTarget(first, others);
  if (![CLAIM, SET, MOVE].some((it) => it.test(kind))) {
    throw new UserError(`${quote(kind)} is not a kind that can move: ${USAGE}`);
  }
  if (!NAME.test(name)) throw new UserError(`${quote(name)} is not a name: ${USAGE}`);
  const [extra] = rest;
  if (extra !== undefined) {
    const cure = /^\d/.test(extra) ? 'give a size with --size' : 'select several claims with -l';
    throw new UserError(`${quote(extra)} is one word too many: ${cure}`);
  }
  if (!SET.test(kind)) return { kind: CLAIM.test(kind) ? 'claim' : 'move', name };
  return { kind: 'set', name, templates: template?.split(',').map((it) => it.trim()) };
}

function parseWish({ class: name, size, keepOldFor, manualCutover }: RequestFlags): Wish {
  if (name !== undefined && !NAME.test(name)) {
    throw new UserError(`--class: ${quote(name)} is not the name of a StorageClass`);
  }
  if (size !== undefined) checkFlag('--size', () => parseClaimSize(size));
  if (keepOldFor !== undefined && !duration.safeParse(keepOldFor).success) {
    throw new UserError(
      `--keep-old-for: ${quote(keepOldFor)} is not a duration of at least 1s, in h, m and s: write it like 72h`,
    );
  }
  return {
    storageClassName: name,
    size,
    keepOldFor,
    cutover: manualCutover ? 'Manual' : undefined,
  };
}

function checkFlag(flag: string, parse: () => unknown): void {
  try {
    parse();
  } catch (error) {
    throw new UserError(`${flag}: ${messageOf(error)}`);
  }
}
