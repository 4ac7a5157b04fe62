import { constants } from 'node:os';
import { refusalOf, type Refusal } from './failure.js';
import { runProgram, type ProgramOptions } from './programs.js';
import { hasRoom } from './space.js';
import { hasEmptyLostAndFound, LOST_AND_FOUND, type Volumes } from './tree.js';
import { mayChange } from './user.js';

/** The label belongs to the mount, and XFS shows its ACLs a second time under these names. */
const SKIP_XATTRS = ['--filter=-x security.selinux', '--filter=-x trusted.SGI_ACL_*'];

/** As another user than root, rsync skips owners, devices and file capabilities in silence. */
const PRESERVE = [
  ...['--links', '--perms', '--times', '--owner', '--group', '--devices', '--specials'],
  ...['--hard-links', '--acls', '--numeric-ids'],
  // Twice, or it leaves out those that are named user.rsync.*.
  ...['--xattrs', '--xattrs', ...SKIP_XATTRS, '--filter=-x system.posix_acl_*'],
  // To the nanosecond.
  '--modify-window=-1',
  // What is out of date has been removed or patched before rsync runs.
  '--size-only',
];
const WRITE = ['--sparse', '--inplace', '--whole-file'];
/** `--super` shows any user what root would change. In a real run it breaks on read-only directories. */
const LIST_CHANGES = ['--dry-run', '--super', '--out-format=%i %n'];
const PARTIAL_TRANSFER_CODES = [23, 24];
const PARTIAL_TRANSFER_SUMMARY = /^rsync (error|warning): .* \(code 2[34]\)/;

interface RsyncOptions extends Omit<ProgramOptions, 'onError'> {
  /** The workload is running, so files vanish and change while they are read. */
  readonly isLive?: boolean;
}

export interface TreeCopyOptions {
  readonly isLive: boolean;
  /** Lists the whole tree first, to find each name's hard links. It takes memory for every file. */
  readonly listsFirst: boolean;
  readonly onBytes: (total: number) => void;
}

/** Copies what the target lacks, and gives everything the source's metadata. */
export async function copyTree(volumes: Volumes, options: TreeCopyOptions): Promise<void> {
  const { isLive, listsFirst, onBytes } = options;
  const flags = [...PRESERVE, ...WRITE, ...wholeTree(volumes), '--info=progress2', '--no-h'];
  await rsync(volumes, listsFirst ? [...flags, '--no-inc-recursive'] : flags, {
    isLive,
    onOutput(line) {
      const bytes = /^\s*(\d+)\s+\d+%/.exec(line)?.[1];
      if (bytes) onBytes(Number(bytes));
    },
  });
}

/** Copies only these paths, without what is in them and without their parents' metadata. */
export async function copyPaths(volumes: Volumes, paths: readonly string[]): Promise<void> {
  const input = Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
  const flags = [...PRESERVE, ...WRITE, '--files-from=-', '--from0', '--no-implied-dirs'];
  await rsync(volumes, flags, { isLive: true, input });
}

export type Attribute = 'ACL' | 'extended attributes';

/** The first file whose ACL or extended attributes differ. Node has no call that reads those. */
export async function firstAttributeDifference(
  volumes: Volumes,
  { signal, onlyRoot }: { readonly signal?: AbortSignal; readonly onlyRoot?: boolean },
): Promise<{ path: string; attribute: Attribute } | undefined> {
  let first: { path: string; attribute: Attribute } | undefined;
  const scope = onlyRoot ? ['--dirs', '--exclude=*'] : wholeTree(volumes);
  await rsync(volumes, [...PRESERVE, ...scope, ...LIST_CHANGES], {
    signal,
    onOutput(line) {
      if (line[9] === 'a') first ??= { path: pathOf(line), attribute: 'ACL' };
      if (line[10] === 'x') first ??= { path: pathOf(line), attribute: 'extended attributes' };
    },
  });
  return first;
}

/**
 * Some of the files that have an extended attribute whose name matches. An ACL is one, too. It compares
 * the source with itself in a dry run, and hides those attributes from the sending side.
 */
export async function pathsWithXattr(
  source: string,
  pattern: string,
  limit: number,
): Promise<string[]> {
  const volumes = { source, target: source };
  const flags = ['--links', '--devices', '--specials', '--xattrs', '--xattrs'];
  const filters = [...SKIP_XATTRS, `--filter=-xs ${pattern}`];
  const paths: string[] = [];
  await rsync(volumes, [...flags, ...filters, ...wholeTree(volumes), ...LIST_CHANGES], {
    isLive: true,
    onOutput(line) {
      if (line[10] === 'x' && paths.length < limit) paths.push(pathOf(line));
    },
  });
  return paths;
}

function wholeTree({ source }: Volumes): string[] {
  return ['--recursive', ...(hasEmptyLostAndFound(source) ? [`--exclude=${LOST_AND_FOUND}`] : [])];
}

/** A line has eleven letters for what differs, a space, and the name with some bytes in octal. */
function pathOf(line: string): string {
  const name = line
    .slice(12)
    .replace(/\/$/, '')
    .replace(/\\#([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return name === '.' ? '' : `/${name}`;
}

async function rsync(
  { source, target }: Volumes,
  flags: readonly string[],
  { isLive = false, ...options }: RsyncOptions,
): Promise<void> {
  const seen: {
    refusal?: Refusal | undefined;
    error?: string;
    last?: string;
    isExcused?: boolean;
  } = {};
  // Only its owner may set a directory's time, and a new volume's root belongs to root.
  const rootTime = mayChange(target) ? undefined : `failed to set times on "${target}/.":`;
  const { E2BIG, EIO, ENOSPC, EROFS } = constants.errno;
  const code = await runProgram('rsync', [...flags, `${source}/`, `${target}/`], {
    ...options,
    onError(line) {
      const errno = Number(/\((\d+)\)$/.exec(line)?.[1]);
      const cause = line.replace(/^rsync: (\[\w+\] )?| \(\d+\)$/g, '');
      if (rootTime && cause.startsWith(rootTime)) {
        seen.isExcused = true;
        return;
      }
      if (PARTIAL_TRANSFER_SUMMARY.test(line)) return;
      console.error(line);
      seen.last = cause;
      // ext4 gives the same answer if one file's attributes do not fit in a block.
      const isTooLarge =
        errno === ENOSPC && /^(rsync_xal_set|set_acl):/.test(cause) && hasRoom(target);
      seen.refusal ??= refusalOf(isTooLarge ? E2BIG : errno, cause);
      if (isLive && errno !== EIO && errno !== EROFS) seen.isExcused = true;
      else seen.error ??= cause;
    },
  });
  if (seen.refusal) throw seen.refusal;
  const isPartial = PARTIAL_TRANSFER_CODES.includes(code ?? 0);
  if (code === 0 || (isPartial && seen.isExcused && !seen.error)) return;
  const end = code === null ? 'was killed' : `ended with code ${code}`;
  throw new Error(`rsync ${end}${seen.last ? `: ${seen.error ?? seen.last}` : ''}.`);
}
