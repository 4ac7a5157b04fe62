import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  DONE,
  FILE_SYSTEMS,
  hasProgram,
  useMover,
  type MoverVolumes,
} from '../../test/support/mover.js';
import { ORDINARY_FILES, PRIVILEGED_FILES, WITH_FS_GROUP } from '../../test/support/mover.js';
import { isWorthAnotherPass } from './copy.js';

const { ext4, tmpfs, xfs } = FILE_SYSTEMS;
const random = (path: string, size: string): string => `head -c ${size} /dev/urandom >${path}`;
const poke = (path: string, block: number): string =>
  `dd if=/dev/urandom of=${path} bs=4k seek=${block} count=1 conv=notrunc status=none`;

test.for([
  [[500], false],
  [[60_000], true],
  [[60_000, 10_000], true],
  [[60_000, 10_000, 9000], false],
  [[60_000, 1500], false],
  [[512e3, 256e3, 128e3, 64e3, 32e3, 16e3, 8e3, 4e3], false],
] as const)('after passes of %j ms, another is worth it: %s', ([durations, expected]) => {
  expect(isWorthAnotherPass(durations)).toBe(expected);
});

describe('with rsync', () => {
  const createVolumes = useMover();

  async function expectSame(volumes: MoverVolumes): Promise<void> {
    expect(await volumes.describe('t')).toEqual(await volumes.describe('s'));
  }

  test.for([{ asUser: false }, { asUser: true }])('every kind of file survives: %j', async (as) => {
    const volumes = await createVolumes();
    await volumes.sh(`${ORDINARY_FILES}\n${as.asUser ? WITH_FS_GROUP : PRIVILEGED_FILES}`);
    for (const task of ['survey', 'copy'] as const) {
      expect(await volumes.run(task, as)).toEqual(DONE);
    }
    await volumes.sh(`
      echo more >>s/sealed/kept; rm -r s/-rf s/fifo; mv s/one s/fifo; ${poke('s/large', 9)}
      setfacl -b s/file; setfattr -x user.short s/file; ln -sfn empty s/symlink
      chown -h --reference=s/file s/symlink`);
    for (const task of ['finish', 'verify'] as const) {
      expect(await volumes.run(task, as)).toEqual(DONE);
    }
    await expectSame(volumes);
    expect(await volumes.allocated('t/holes')).toBeLessThan(64);
  });

  test('what changes between passes is put right', async () => {
    const volumes = await createVolumes();
    const pairs = (each: string): string => `for n in 9 2000000; do ${each}; done`;
    await volumes.sh(`cd s
      ${pairs(`${random('split$n', '$n')}; ln split$n split$n.b`)}
      ${pairs(`${random('joined$n', '$n')}; ${random('joined$n.b', '$n')}; touch -r joined$n joined$n.b`)}
      ${pairs(`for it in shrunk grown backdated program chowned; do ${random('$it$n', '$n')}; done`)}
      ${pairs('chmod 6755 {program,chowned}$n; setcap cap_kill=ep program$n cap_kill=ep chowned$n')}
      mkdir -p was-dir/deep elsewhere; touch was-dir/deep/file was-file; ln -s elsewhere was-link
      mknod device c 1 3; mkdir lost+found; touch lost+found/found`);
    expect(await volumes.run('finish')).toEqual(DONE);
    await expectSame(volumes);

    await volumes.sh(`cd s
      ${pairs(`cp -p split$n copy; ${poke('copy', 0)}; touch -r split$n copy; mv copy split$n.b`)}
      ${pairs('ln -f joined$n.b joined$n; truncate -s -5 shrunk$n; echo more >>grown$n')}
      ${pairs(`touch -r backdated$n ../time; ${random('backdated$n', '$n')}; touch -r ../time backdated$n`)}
      ${pairs(`${poke('program$n', 0)}; chown 5:5 chowned$n`)}
      ${pairs('chmod 6755 {program,chowned}$n; setcap cap_kill=ep program$n cap_kill=ep chowned$n')}
      rm -r was-* device lost+found/found; touch was-dir; mkdir was-file was-link; mknod device c 1 5
      truncate -s 9M was-link/holes`);
    expect(await volumes.run('finish')).toEqual(DONE);
    await expectSame(volumes);
  });

  test('a tight target never holds what was deleted, nor a second copy of a file', async () => {
    const volumes = await createVolumes({ t: tmpfs('size=10m') });
    for (const change of [
      `mkdir s/{a,z}; ${random('s/z/old', '8M')}`,
      `rm s/z/old; ${random('s/z/new', '8M')}`,
      random('s/z/new', '9M'),
      'ln s/z/new s/a/link; mkdir s/m{1..30}; touch s/m{1..30}/{1..100}',
      `fallocate --punch-hole -l 8M s/z/new; ${random('s/a/next', '8M')}`,
    ]) {
      await volumes.sh(change);
      expect(await volumes.run('finish'), change).toEqual(DONE);
    }
    await expectSame(volumes);
  });

  test('XFS does not fill the holes between long runs of data, nor do holes that move', async () => {
    const volumes = await createVolumes({ t: xfs() });
    const write = (mebibyte: number): string =>
      `dd if=/dev/urandom of=s/disk bs=1M seek=${mebibyte} count=4 conv=notrunc status=none`;
    for (const change of [
      [0, 8, 16, 24].map(write).join(';'),
      `fallocate --punch-hole -l 4M s/disk; ${write(12)}`,
    ]) {
      await volumes.sh(change);
      expect(await volumes.run('finish')).toEqual(DONE);
      expect(await volumes.allocated('t/disk')).toBeLessThan(17 * 1024);
    }
    await expectSame(volumes);
  });

  test('a preallocated file is counted in full, and arrives as holes', async () => {
    const volumes = await createVolumes({ s: tmpfs('size=9m'), t: tmpfs('size=9m') });
    await volumes.sh('fallocate -l 8M s/wal');
    expect(await volumes.run('finish')).toMatchObject({ source: { bytes: 8 << 20 } });
    expect(await volumes.allocated('t/wal')).toBe(0);
    await expectSame(volumes);
  });

  test('finish reads only the files that changed, and writes only their changed blocks', async () => {
    const volumes = await createVolumes({ t: ext4('64M') });
    const writtenKiB = async (): Promise<number> =>
      Number(await volumes.sh(`awk '{print $7 / 2}' /sys/dev/block/$(mountpoint -d t)/stat`));
    await volumes.sh(`${random('s/touched', '16M')}; ${random('s/untouched', '8M')}`);
    await volumes.run('finish');
    await volumes.sh(`${poke('s/touched', 7)}; ${poke('s/touched', 3000)}`);
    const before = await writtenKiB();
    const { progress } = await (await volumes.start('finish')).ended;
    expect(progress.at(-1)).toMatchObject({ bytes: 16 << 20, totalBytes: 16 << 20 });
    expect((await writtenKiB()) - before).toBeLessThan(256);
    await expectSame(volumes);
    expect(await volumes.sh('ls t')).not.toContain('lost+found');
  });

  test('finish catches a write through mmap to a page that was dirty already', async ({ skip }) => {
    skip(!hasProgram('python3'), 'python3 maps the file');
    const volumes = await createVolumes({ s: ext4('16M') });
    await volumes.sh(random('s/mapped', '64k'));
    const script = `import mmap, sys
with open('s/mapped', 'r+b') as file, mmap.mmap(file.fileno(), 0) as pages:
  for line in sys.stdin: pages[0] ^= int(line); print(flush=True)`;
    const writer = spawn('python3', ['-c', script], { cwd: volumes.folder });
    onTestFinished(() => void writer.kill());
    const write = async (bits: number): Promise<void> => {
      writer.stdin.write(`${bits}\n`);
      await once(writer.stdout, 'data');
    };
    // The page gets dirty after the copy's sync, and is written again after rsync has read it.
    const fake = { rsync: 'touch waiting; until [ -e go ]; do sleep 0.01; done; real "$@"' };
    const copy = await volumes.start('copy', { fake });
    await expect.poll(() => volumes.sh('ls')).toContain('waiting');
    await write(1);
    await volumes.sh('touch go');
    expect((await copy.ended).result).toEqual(DONE);
    await write(2);
    expect(await volumes.run('finish')).toEqual(DONE);
    await expectSame(volumes);

    // Here the page has been dirty since long before the copy.
    const age = async (): Promise<number> =>
      Date.now() - 1000 * Number(await volumes.sh('stat -c %.3Z s/mapped'));
    await write(4);
    await expect.poll(age, { interval: 200 }).toBeGreaterThan(1200);
    await volumes.sh('rm t/mapped');
    await volumes.run('copy');
    await write(8);
    expect(await volumes.run('finish')).toEqual(DONE);
    await expectSame(volumes);
  });

  test('a file that vanishes is normal in copy, and an error in finish', async () => {
    const volumes = await createVolumes();
    const fake = { rsync: `real "$@"; echo 'file has vanished: "/source/a"' >&2; exit 24` };
    expect(await volumes.run('copy', { fake })).toEqual(DONE);
    expect(await volumes.run('finish', { fake })).toEqual({
      outcome: 'Failed',
      message: 'rsync ended with code 24: file has vanished: "/source/a".',
    });
    const late = { rsync: 'real "$@"; touch s/late' };
    expect(await volumes.run('finish', { fake: late })).toMatchObject({
      outcome: 'Failed',
      message: expect.stringContaining('The source has changed during the last copy') as string,
    });
  });

  test('copy goes on while files come, go, shrink and change their type', async () => {
    const volumes = await createVolumes({ s: tmpfs('size=64m') });
    const churn = volumes.sh(`cd s; until [ -e ../stop ]; do n=$((RANDOM % 6)); rm -rf $n
      case $((RANDOM % 4)) in
        0) mkdir $n; touch $n/{1..50};;
        1) ${random('$n', '2M')}; ${random('log', '$((RANDOM * 99))')};;
        2) ln -s $((n + 1)) $n;;
        3) truncate -s 4M $n; ln -f $n link;;
      esac; done`);
    const results = [];
    for (let run = 0; run < 4; run++) results.push(await volumes.run('copy'));
    await volumes.sh('touch stop');
    await churn;
    results.push(await volumes.run('finish'));
    expect(results).toEqual(results.map(() => DONE));
    await expectSame(volumes);
  });

  test.for([
    ['copy', 'a large file', random('s/a', '3M')],
    ['finish', 'a file with holes', `${random('s/a', '3M')}; truncate -s 9M s/a`],
    ['finish', 'too many files', 'touch s/{1..30}'],
  ] as const)('%s says that the target is full of %s', async ([task, , fill]) => {
    const volumes = await createVolumes({ t: tmpfs('size=2m,nr_inodes=20') });
    await volumes.sh(fill);
    expect(await volumes.run(task)).toMatchObject({ outcome: 'Refused', reason: 'TargetFull' });
  });

  test('a source that is not mounted deletes nothing', async () => {
    const volumes = await createVolumes();
    await volumes.sh('touch t/kept');
    expect(await volumes.run('finish', { source: 'absent' })).toMatchObject({ outcome: 'Failed' });
    expect(await volumes.sh('ls t')).toBe('kept\n');
  });

  test('it reports progress while rsync runs, and SIGTERM ends both', async () => {
    const volumes = await createVolumes();
    await volumes.sh(random('s/a', '8M'));
    const fake = { rsync: 'echo $$ >pid; real --bwlimit=100 "$@"' };
    const { child, progress, ended } = await volumes.start('copy', { fake });
    await expect.poll(() => progress().at(-1)?.bytesPerSecond).toBeGreaterThan(0);
    expect(progress().at(-1)?.totalBytes).toBe(8 << 20);
    child.kill('SIGTERM');
    expect((await ended).result).toEqual({
      outcome: 'Failed',
      message: 'It was stopped by SIGTERM.',
    });
    const running = (): Promise<string> => volumes.sh('ps -o stat= -s $(<pid) | grep -v Z || true');
    await expect.poll(running, { timeout: 5000 }).toBe('');

    expect(await volumes.run('finish')).toEqual(DONE);
    await expectSame(volumes);
  });
});
