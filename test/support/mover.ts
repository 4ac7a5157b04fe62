// The mover's real program on real directories, with only the capabilities that its pod has.
import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmod, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from 'vitest';
import type { MoverProgress, MoverResult, MoverTask } from '../../src/mover/contract.js';
import { capabilitiesFor } from '../../src/moves/mover-pod.js';

const TOOLS = ['rsync', 'setfattr', 'setfacl', 'setcap', 'setpriv', 'chattr', 'mkfs.ext4', 'perl'];

/** Unlike a partial match, it shows the message of another outcome. */
export const DONE: unknown = expect.objectContaining({ outcome: 'Done' });

export const USER = 1000;
export const FS_GROUP = 2000;

/** Each makes a file system and mounts it at $1. */
export const FILE_SYSTEMS = {
  ext4: (size: string, flags = '') =>
    `truncate -s ${size} $1.img; mkfs.ext4 -q -b 4096 -m 0 ${flags} $1.img; mount -o loop $1.img $1`,
  xfs: () => 'truncate -s 320M $1.img; mkfs.xfs -q $1.img; mount -o loop $1.img $1',
  tmpfs: (options: string) => `mount -t tmpfs -o mode=755,${options} none $1`,
  /** It has neither ACLs nor extended attributes. */
  ramfs: () => 'mount -t ramfs none $1',
};

/** Everything that must survive, as other programs than the mover's see it. */
const DESCRIBE = String.raw`
  each() { find . -path ./lost+found -empty -prune -o "$@"; }
  each -printf '%p %y %m %U:%G %l' ! -path . -printf ' %T@' ! -type d -printf ' %s %n' -false -o ! -path ./lost+found -printf '\0' | sort -z
  each -type f -print0 | sort -z | xargs -0r md5sum
  each \( -type b -o -type c \) -print0 | sort -z | xargs -0r stat -c '%n %t:%T'
  each -print0 | sort -z | xargs -0 getfattr -h -d -m - -e hex
  each ! -type d -links +1 -printf '%p\0%i\0' | perl -0ne 'push @{$names{<>}}, $_; END { print sort map { join("=", sort @$_) } values %names }'`;

export interface MoverRun {
  readonly result: MoverResult;
  readonly progress: MoverProgress[];
}

export interface MoverOptions {
  /** Runs as USER, with FS_GROUP. */
  readonly asUser?: boolean;
  /** A script that stands in for a program, and may call the real one as `real "$@"`. */
  readonly fake?: Readonly<Record<string, string>>;
  readonly source?: string;
}

export type MoverVolumes = Awaited<ReturnType<typeof createVolumes>>;

export function hasProgram(name: string): boolean {
  return spawnSync('sh', ['-c', `command -v ${name}`]).status === 0;
}

/** Gives a function that makes a folder with the two volumes in it, `s` and `t`. */
export function useMover(): (mounts?: { s?: string; t?: string }) => Promise<MoverVolumes> {
  const canRun = process.getuid?.() === 0 && TOOLS.every(hasProgram);
  let programs = '';
  beforeAll(async () => {
    programs = await mkdtemp(join(tmpdir(), 'stowage-mover-'));
    await chmod(programs, 0o755);
    const [entry, outfile] = ['src/cli/bin/stowage-mover.ts', join(programs, 'mover.mjs')];
    await build({ entryPoints: [entry], outfile, bundle: true, format: 'esm', platform: 'node' });
    // Another user may not get at a Node in root's home.
    if (canRun)
      execFileSync(
        'sh',
        ['-c', 'ln "$0" "$1" || cp "$0" "$1"', process.execPath, join(programs, 'node')],
        { stdio: 'ignore' },
      );
  });
  let skipTest: (condition: boolean, reason: string) => void;
  beforeEach(({ skip }) => {
    skipTest = skip;
    skip(!canRun, `the mover's tests need root and ${TOOLS.join(', ')}`);
  });
  afterAll(() => rm(programs, { recursive: true, force: true }));

  return async (mounts = {}) => {
    const volumes = await createVolumes(programs);
    for (const [name, script] of Object.entries(mounts)) {
      const error = await volumes.sh(script, name).then(() => '', String);
      skipTest(error !== '', `this machine cannot mount the file system: ${error}`);
    }
    return volumes;
  };
}

async function createVolumes(programs: string) {
  const folder = await mkdtemp(join(programs, 'volumes-'));
  const sh = async (script: string, ...args: string[]): Promise<string> => {
    const options = {
      cwd: folder,
      encoding: 'latin1',
      env: { ...process.env, LC_ALL: 'C' },
    } as const;
    return (await promisify(execFile)('bash', ['-ec', script, 'bash', ...args], options)).stdout;
  };
  await sh('umask 022; chmod 755 .; mkdir s t; install -m 666 /dev/null result');
  onTestFinished(async () => {
    await sh('for it in t s; do ! mountpoint -q $it || umount -l $it; done; rm -rf "$PWD"');
  });

  async function start(task: MoverTask, { asUser, fake = {}, source = 's' }: MoverOptions = {}) {
    await rm(join(folder, 'bin'), { recursive: true, force: true });
    await mkdir(join(folder, 'bin'), 0o755);
    await writeFile(join(folder, 'result'), '');
    for (const [name, script] of Object.entries(fake)) {
      const text = `#!/bin/bash\nPATH=\${PATH#*:}\nreal() { ${name} "$@"; }\n${script}`;
      await writeFile(join(folder, 'bin', name), text, { mode: 0o755 });
    }
    const capabilities = capabilitiesFor(task).map((it) => `,+${it.toLowerCase()}`);
    const rights = asUser
      ? [`--reuid=${USER}`, `--regid=${USER}`, `--groups=${FS_GROUP}`]
      : [`--bounding-set=-all${capabilities.join('')}`, '--clear-groups'];
    const command = [join(programs, 'node'), join(programs, 'mover.mjs'), task];
    const paths = [`--source=${source}`, '--target=t', '--result=result'];
    const child = spawn('setpriv', ['--no-new-privs', ...rights, ...command, ...paths], {
      cwd: folder,
      env: { PATH: `${folder}/bin:${process.env.PATH ?? ''}` },
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    onTestFinished(() => void child.kill());
    let log = '';
    child.stdout.on('data', (data) => (log += String(data)));
    const progress = (): MoverProgress[] =>
      (log.match(/^\{"bytes".*\}$/gm) ?? []).map((line) => JSON.parse(line) as MoverProgress);
    const ended = once(child, 'close').then(async ([code]): Promise<MoverRun> => {
      const message = await readFile(join(folder, 'result'));
      const result = JSON.parse(message.toString()) as MoverResult;
      if (message.length > 4096 || (code === 0) !== (result.outcome === 'Done')) {
        throw new Error(
          `The exit code ${String(code)} or a termination message does not fit ${log}`,
        );
      }
      return { result, progress: progress() };
    });
    return { child, progress, ended };
  }

  return {
    sh,
    start,
    run: async (task: MoverTask, options?: MoverOptions): Promise<MoverResult> =>
      (await (await start(task, options)).ended).result,
    describe: async (side: 's' | 't'): Promise<string[]> =>
      (await sh(`cd ${side}; ${DESCRIBE}`)).split(/[\0\n]/),
    /** In KiB. */
    allocated: async (path: string): Promise<number> =>
      parseInt(await sh(`sync -f ${path}; du -sk ${path}`)),
    folder,
  };
}

/** Fills `s` with one file of each kind that any user can make. */
export const ORDINARY_FILES = String.raw`(
  cd s
  mkdir -p dir/lost+found empty sealed shared
  echo text >file; echo hidden >.dotfile; : >nothing
  for name in $'new\nline' $'\xff\xfe' -rf --delete '*' '[a]?' '#hash' 'back\#012slash' ' ' é; do
    mkdir "./$name"; echo odd >"./$name/$name"; setfattr -n user.odd -v 1 "./$name/$name"
  done
  head -c 3000001 /dev/urandom >large
  truncate -s 16M holes; echo data | dd of=holes bs=1M seek=5 conv=notrunc status=none
  echo linked >one; ln one dir/two
  ln -s /nowhere dangling; ln -s dir symlink; ln -P symlink symlink-too
  mkfifo fifo; perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0; bind S, pack_sockaddr_un "socket"'
  echo old >shared/older; setfacl -m u:7:r file; setfacl -m g:8:rx,d:u:9:rwx shared
  setfattr -n user.short -v 1 file; setfattr -n user.long -v "$(seq -s, 99)" file
  setfattr -n user.rsync.%stat -v '100644 0,0 1:1' one; setfattr -n user.dir -v 1 dir
  echo kept >sealed/kept; setfattr -n user.a -v 1 sealed/kept; chmod 444 sealed/kept; chmod 555 sealed
  touch -h -d '2001-02-03 04:05:06.123456789' file dir dangling fifo; touch -d @0 nothing
)`;

/** Adds what only root can copy. */
export const PRIVILEGED_FILES = `(
  cd s
  mknod char c 1 3; mknod block b 7 200
  echo secret >theirs; chown 70000:70001 theirs; chmod 0 theirs
  head -c 2000000 /dev/urandom >program; chown 5:6 program; chmod 6755 program
  setcap cap_net_bind_service=ep program
  chown -h 3:4 dangling; chmod 1777 empty
  chown 999:998 .; chmod 2750 .; setfattr -n user.root -v 1 .
)`;

/** As kubelet leaves two ext4 volumes for a pod with an fsGroup. */
export const WITH_FS_GROUP = `
  mkdir {s,t}/lost+found; chown -hR ${USER}:${FS_GROUP} s; chown 0:${FS_GROUP} s t {s,t}/lost+found
  chmod 2775 s t; chmod 2770 {s,t}/lost+found`;
