import { lstatSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FILE_SYSTEMS, FS_GROUP, USER, useMover, WITH_FS_GROUP } from '../../test/support/mover.js';
import { uncompressedBytesOf } from './space.js';

const { ext4, ramfs, tmpfs } = FILE_SYSTEMS;
const createVolumes = useMover();
const refusal = (reason: string, message: RegExp): object => ({
  outcome: 'Refused',
  reason,
  message: expect.stringMatching(message) as string,
});

test('it measures without holes and with hard links once, and leaves the target empty', async () => {
  const volumes = await createVolumes({ s: tmpfs('size=9m'), t: tmpfs('size=8m,nr_inodes=100') });
  await volumes.sh(
    'head -c 1M /dev/urandom >s/a; ln s/a s/b; truncate -s 1G s/c; mkdir s/lost+found',
  );
  expect(await volumes.run('survey')).toEqual({
    outcome: 'Done',
    source: { bytes: 1 << 20, inodes: 3 },
    target: { capacityBytes: 8 << 20, availableBytes: 8 << 20, inodes: 100, inodesFree: 99 },
  });
  expect(await volumes.sh('ls -A t')).toBe('');
});

test('a file that is compressed is measured as its copy will be, without its holes', async () => {
  const volumes = await createVolumes();
  await volumes.sh('yes | head -c 2M >s/text; truncate -s 8M s/text');
  const path = Buffer.from(`${volumes.folder}/s/text`);
  const compressed = Object.assign(lstatSync(path, { bigint: true }), { blocks: 8n });
  expect(uncompressedBytesOf(path, compressed)).toBe(2 << 20);
});

test('it runs without a source, and after a survey that was killed', async () => {
  const volumes = await createVolumes();
  await volumes.sh('mkdir -p t/lost+found t/.stowage-survey/a; touch t/.stowage-survey/a/b');
  const result = await volumes.run('survey', { source: 'absent' });
  expect(Object.keys(result)).toEqual(['outcome', 'target']);
  expect(await volumes.sh('ls -A t')).toBe('lost+found\n');
});

test.for([
  ['touch t/.data', /holds "\.data"/],
  ['mkdir t/lost+found; touch t/lost+found/1', /holds "lost\+found"/],
  ['mount --bind s t', /same directory/],
  ['mkdir -p s/a/b; mount --bind s/a/b t', /lies inside the old one, at "a\/b"/],
] as const)('it refuses a target after: %s', async ([script, message]) => {
  const volumes = await createVolumes({ t: script });
  const before = await volumes.describe('t');
  expect(await volumes.run('survey')).toEqual(refusal('TargetNotEmpty', message));
  expect(await volumes.describe('t')).toEqual(before);
});

// Each is tried with finish too, since the file may appear after the survey.
test.for([
  ['chown 5 s/a', /"a" belongs to user 5/],
  ['chgrp 5 s/a', /"a" belongs to group 5/],
  ['chmod 200 s/a', /"a" is unreadable/],
  ['setcap cap_kill=ep s/a', /"a" has file capabilities|"a" differs from its copy in its extended/],
  [`mknod s/b c 1 3; chown ${USER}:${FS_GROUP} s/b`, /"b" is a device/],
  [
    `chown ${USER} s`,
    /"\." has owner 1000:2000 and mode 2775 \(the new volume's root has owner 0:/,
  ],
  ['setfacl -m u:5:r s', /"\." differs from its copy in its ACL/],
] as const)('another user than root refuses after: %s', async ([script, message]) => {
  const volumes = await createVolumes();
  await volumes.sh(`echo >s/a; ${WITH_FS_GROUP}; ${script}`);
  for (const task of ['survey', 'finish'] as const) {
    expect(await volumes.run(task, { asUser: true })).toEqual(refusal('CannotPreserve', message));
  }
  expect(await volumes.run('verify', { asUser: true })).not.toMatchObject({ outcome: 'Done' });
});

test('another user than root needs a target that it may write to', async () => {
  const volumes = await createVolumes();
  const result = await volumes.run('survey', { asUser: true });
  expect(result).toEqual(refusal('CannotPreserve', /may not write to the new volume/));
});

test.for([
  { lacks: 'xattrs', t: ramfs(), script: 'setfattr -n user.a -v 1 s/d/7', says: /d\/7.*user\.a/ },
  { lacks: 'xattrs on its root', t: ramfs(), script: 'setfattr -n user.a -v 1 s', says: /user\.a/ },
  { lacks: 'ACLs', t: ramfs(), script: 'setfacl -m u:5:r s/d/7', says: /d\/7/ },
  { lacks: 'nanoseconds', t: ext4('8M', '-I 128'), script: '', says: /modification time/ },
])('a target without $lacks is refused', async ({ t, script, says }) => {
  const volumes = await createVolumes({ t });
  await volumes.sh(`mkdir s/d; touch s/d/{1..20}; ${script}`);
  for (const task of ['survey', 'finish'] as const) {
    expect(await volumes.run(task)).toEqual(refusal('CannotPreserve', says));
  }
});

test('an attribute that is too large for the target is not taken for a lack of room', async () => {
  const volumes = await createVolumes({ s: FILE_SYSTEMS.xfs(), t: ext4('16M') });
  await volumes.sh('touch s/a; setfattr -n user.large -v "$(seq 2000)" s/a');
  expect(await volumes.run('survey')).toEqual(refusal('CannotPreserve', /user\.large/));
});

test('a target may lack what the source does not use', async () => {
  const volumes = await createVolumes({ t: ramfs() });
  await volumes.sh('echo >s/a; setfattr -n security.selinux -v system_u:object_r:a_t:s0 s/a');
  for (const task of ['survey', 'finish', 'verify'] as const) {
    expect(await volumes.run(task)).toMatchObject({ outcome: 'Done' });
  }
});

test.for([
  {
    does: 'refuses',
    rsync: `real "$@"; echo 'rsync: chown "/target/a" failed: Operation not permitted (1)' >&2; exit 23`,
    says: /chown .*\/a"/,
  },
  { does: 'ignores', rsync: 'real --no-owner "${@/--owner/-q}"', says: /"a" has the owner 5:0/ },
])('a target that $does chown is refused', async ({ rsync, says }) => {
  const volumes = await createVolumes();
  await volumes.sh('echo >s/a; chown 5 s/a');
  for (const task of ['survey', 'finish'] as const) {
    expect(await volumes.run(task, { fake: { rsync } })).toEqual(refusal('CannotPreserve', says));
  }
});

test('an immutable file is refused, also on a read-only mount', async () => {
  const volumes = await createVolumes({ s: ext4('8M') });
  await volumes.sh('touch s/a; chattr +i s/a; mount -o remount,bind,ro s');
  for (const task of ['survey', 'finish'] as const) {
    expect(await volumes.run(task)).toEqual(refusal('CannotPreserve', /"a" is immutable/));
  }
});

test('a path that is too long is refused, in a message that fits', async () => {
  const volumes = await createVolumes();
  await volumes.sh(
    `cd s; name=$(printf '\\1%.0s' {1..250}); for n in {1..17}; do mkdir $name; cd $name; done`,
  );
  expect(await volumes.run('survey')).toEqual(refusal('CannotPreserve', /name too long/));
});
