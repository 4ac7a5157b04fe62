import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  FILE_SYSTEMS,
  ORDINARY_FILES,
  PRIVILEGED_FILES,
  useMover,
} from '../../test/support/mover.js';
import { Progress } from './progress.js';
import { verify } from './verify.js';

const createVolumes = useMover();
const differs = (message: string): object => ({
  outcome: 'Differs',
  message: expect.stringContaining(message) as string,
});
const overwrite = (path: string, offset: number | string): string =>
  `printf SECRET | dd of=${path} bs=1 seek=${offset} conv=notrunc status=none`;

/** Each changes the copy in one way. The times that this moves by the way are put back. */
const DIFFERENCES = [
  [overwrite('one', 0), 'has other content'],
  [overwrite('large', 2_999_995), '"large" has other content'],
  [overwrite('holes', 12_000_000), '"holes" has other content'],
  [`echo ODD >$'\\xff\\xfe/\\xff\\xfe'`, 'has other content'],
  ['echo >>large', '"large" has the size 3000001, but 3000002'],
  ['cp -p --sparse=never holes new; mv new holes', '"holes" has holes that are filled'],
  ['rm .dotfile', '".dotfile" is missing'],
  ['touch dir/extra', '"dir/extra" is only in the new volume'],
  ['rmdir dir/lost+found', '"dir/lost+found" is missing'],
  ['mkdir lost+found; touch lost+found/1', '"lost+found" is only in the new volume'],
  ['rm fifo; touch fifo', '"fifo" is of another type'],
  ['chmod u-s program', '"program" has the mode 6755, but 2755'],
  ['chmod 755 .; chmod g-s .', '"." has the mode'],
  ['chown 1 theirs', '"theirs" has the owner'],
  ['chgrp -h 1 dangling', '"dangling" has the owner'],
  [`touch -d '2001-02-03 04:05:06.123456788' file`, '"file" has the modification time'],
  ['ln -sfn /other dangling; chown -h 3:4 dangling', '"dangling" points elsewhere'],
  ['rm char; mknod char c 1 5; chgrp 0 char', '"char" has the device number'],
  ['cp -a one new; mv new one', 'has other hard links'],
  ['ln -f twin twin-too', 'has other hard links'],
  ['setfacl -m u:8:r file', '"file" differs from its copy in its ACL'],
  ['setfacl -k shared', '"shared" differs from its copy in its ACL'],
  ['setfacl -m u:8:r fifo', '"fifo" differs from its copy in its ACL'],
  ['setfattr -n user.long -v "$(seq -s. 99)" file', '"file" differs from its copy in its extended'],
  [`setfattr -x user.odd $'new\\nline/new\\nline'`, '"new\\nline/new\\nline" differs'],
  ['setfattr -n user.extra -v 1 one', 'in its extended attributes'],
  ['setfattr -x user.root .', '"." differs from its copy in its extended'],
  ['setcap -r program', '"program" differs from its copy in its extended'],
] as const;

const FILES = `${ORDINARY_FILES}\n${PRIVILEGED_FILES}\necho same >s/twin; cp -p s/twin s/twin-too`;
const PUT_TIMES_BACK = `cd ../s
  for it in . dir one large holes dangling char $'\\xff\\xfe/\\xff\\xfe'; do touch -hr "$it" "../t/$it"; done`;

test('it finds each kind of difference', async () => {
  const volumes = await createVolumes();
  await volumes.sh(FILES);
  const copy = 'rm -r t; cp -a s t';
  for (const [change, message] of DIFFERENCES) {
    await volumes.sh(`${copy}; cd t; ${change}; ${PUT_TIMES_BACK}`);
    const result = await volumes.run('verify');
    expect.soft(result, change).toEqual(differs(message));
    expect(JSON.stringify(result)).not.toContain('SECRET');
  }
  await volumes.sh(copy);
  expect(await volumes.run('verify')).toMatchObject({ outcome: 'Done' });
});

test('it finds a write that shows only after the sizes were compared', async () => {
  const volumes = await createVolumes();
  await volumes.sh('head -c 4096 /dev/urandom >s/log; cp -a s/. t');
  const [source, target] = [`${volumes.folder}/s`, `${volumes.folder}/t`];
  const progress = new Progress();
  progress.advance = () => appendFileSync(`${source}/log`, 'late');
  await expect(verify({ source, target }, progress)).rejects.toThrow('"log" has the size 4100');
});

test('recopy mends them all', async () => {
  const volumes = await createVolumes();
  const changes = DIFFERENCES.map(([change]) => change).filter((it) => !it.includes('>>large'));
  await volumes.sh(`${FILES}; cp -a s/. t; cd t; set +e; ${changes.join('\n')}\n${PUT_TIMES_BACK}`);
  expect(await volumes.run('recopy')).toMatchObject({ outcome: 'Done' });
  expect(await volumes.describe('t')).toEqual(await volumes.describe('s'));
});

test('it reads the target from the device, not from the page cache, and writes nothing', async () => {
  const volumes = await createVolumes({ t: FILE_SYSTEMS.ext4('16M') });
  await volumes.sh('echo the-content >s/file');
  await volumes.run('finish');
  await volumes.sh('mount -o remount,bind,ro t');
  const { result, progress } = await (await volumes.start('verify')).ended;
  expect(result).toMatchObject({ outcome: 'Done' });
  expect(progress.at(-1)).toMatchObject({ bytes: 12, totalBytes: 12 });

  const stillCached = await volumes.sh(`cat t/file >/dev/null
    at=$(grep -abo the-content t.img | cut -d: -f1); ${overwrite('t.img', '$at')}; cat t/file`);
  expect(stillCached).toBe('the-content\n');
  expect(await volumes.run('verify')).toEqual(differs('"file" has other content'));
});
