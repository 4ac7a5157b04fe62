import { describe, expect, test } from 'vitest';
import { choose } from './choose.js';
import { expectedDowntime } from './downtime.js';
import { endingOf } from './ending.js';
import { pickTemplates } from './find.js';
import { MoveNarrator } from './follow.js';
import { parseMoveRequest } from './request.js';
import { runInTurn } from './schedule.js';
import { figuresText } from './words.js';
import { readinessOf, workloadsOf } from './workload.js';

const Gi = 2 ** 30;
const source = { volumeName: 'old', storageClassName: 'slow', size: '10Gi' };
const target = { volumeName: 'new', storageClassName: 'fast', size: '10Gi' };
const claimOn = ({ volumeName, storageClassName, size }) => ({
  metadata: { namespace: 'shop', name: 'data' },
  spec: { volumeName, storageClassName, resources: { requests: { storage: size } } },
});
const moveIn = (phase, { spec = {}, metadata = {}, ...status } = {}) => ({
  metadata: { name: 'data', generation: 2, creationTimestamp: '2026-01-01T00:00:00Z', ...metadata },
  spec: { claimName: 'data', storageClassName: 'fast', ...spec },
  status: { phase, source, target, keepUntil: '2026-01-04T00:00:00Z', ...status },
});
const failure = { reason: 'DoesNotFit', message: 'It is too large.', advice: 'Ask for more.' };
const back = { spec: { rollback: true } };
const manual = { spec: { cutover: 'Manual' } };
const failedRollback = { ...back, rollbackFailure: { ...failure, generation: 2 } };

describe('the request', () => {
  test.each([
    ['pvc/data', { size: '2Gi' }, { verb: 'Move', target: { kind: 'claim', name: 'data' } }],
    ['sts db', { class: 'a', template: 'data, wal' }, { target: { templates: ['data', 'wal'] } }],
    ['pvc', { selector: 'a=b', cutover: true }, { verb: 'Cutover', target: { selector: 'a=b' } }],
    ['volumemove/x', {}, { verb: 'Follow', target: { kind: 'move' } }],
    ['pvc/a', { class: 'a', manualCutover: true }, { wish: { cutover: 'Manual' } }],
  ])('%s with %j', (line, flags, request) => {
    expect(parseMoveRequest(line.split(' '), flags)).toMatchObject(request);
  });

  test.each([
    ['', {}, 'name what shall move'],
    ['deploy/web', {}, '"deploy" is not a kind that can move'],
    ['pvc/', {}, '"" is not a name'],
    ['pvc/a 20Gi', {}, 'give a size with --size'],
    ['pvc/a pvc/b', {}, 'select several claims with -l'],
    ['pvc/a', { selector: 'a=b' }, 'one word too many'],
    ['', { selector: '' }, 'the selector is empty'],
    ['pvc/a', { size: '20GB' }, 'write it like 20Gi'],
    ['pvc/a', { size: '' }, '--size: ""'],
    ['pvc/a', { class: '' }, '--class: ""'],
    ['pvc/a', { class: 'a', keepOldFor: '3d' }, /"3d" is not a duration .* like 72h$/],
    ['pvc/a', { class: 'a', keepOldFor: '0' }, 'at least 1s'],
    ['pvc/a', { keepOldFor: '1h' }, 'too, or change spec.keepOldFor'],
    ['pvc/a', { cutover: true, rollback: true }, 'contradict'],
    ['pvc/a', { cutover: true, class: 'a' }, '--class is for a new one'],
    ['pvc/a', { template: 'data' }, 'give sts/NAME'],
    ['sts/a', { parallel: 2 }, '--parallel needs -l'],
    ['volumemove/a', { size: '1Gi' }, 'cannot change'],
  ])('%j with %j is refused', (line, flags, text) => {
    expect(() => parseMoveRequest(line.split(' ').filter(Boolean), flags)).toThrow(text);
  });

  test('one of several templates must be named, but only for a new move', () => {
    const volumeClaimTemplates = ['data', 'wal'].map((name) => ({ metadata: { name } }));
    const set = { metadata: { name: 'db' }, spec: { volumeClaimTemplates } };
    expect(() => pickTemplates(set, undefined, true)).toThrow('--template data,wal');
    expect(() => pickTemplates(set, ['log'], true)).toThrow('sts/db has data, wal');
    expect(pickTemplates(set, ['wal'], true)).toEqual(['wal']);
    expect(pickTemplates(set, undefined, false)).toEqual(['data', 'wal']);
  });
});

describe('what is done about a claim', () => {
  const later = { metadata: { name: 'later', creationTimestamp: '2026-01-02T00:00:00Z' } };
  const summary = ({ action, move, replaces, ...rest }) =>
    action
      ? `${action} ${move.metadata.name}${replaces ? ', replacing' : ''}`
      : Object.entries(rest).join();

  // prettier-ignore
  test.each([
    ['Move', {}, source, [], /^Create data$/],
    ['Move', {}, source, [moveIn('Failed', { failure })], /^Create data, replacing$/],
    ['Move', {}, source, [moveIn('Keeping', { ...back, isRollback: true })], /^Create data-move-2$/],
    ['Move', {}, source, [moveIn('Completed', { spec: { claimName: 'other' } })], /^Create data-move-2$/],
    ['Move', {}, target, [], /^done/],
    ['Move', { size: '10240Mi' }, target, [moveIn('Keeping')], /^Settle/],
    ['Move', {}, undefined, [moveIn('Switching')], /^Follow/],
    ['Move', { size: '2Gi' }, source, [moveIn('Copying')], /^conflict.*goes to fast, 10Gi/],
    ['Move', { cutover: 'Manual' }, source, [moveIn('Copying')], /^conflict.*by itself/],
    ['Move', { keepOldFor: '1h' }, source, [moveIn('Copying')], /^conflict.*for 72h/],
    ['Move', {}, source, [moveIn('Abandoning', { failure })], /^conflict.*given up/],
    ['Move', {}, target, [moveIn('Keeping', back)], /^conflict.*roll back/],
    ['Follow', {}, source, [], /^skipped.*--class/],
    ['Follow', {}, target, [moveIn('Keeping', failedRollback)], /^Follow/],
    ['Cutover', {}, source, [moveIn('AwaitingCutover', manual)], /^Cutover/],
    ['Cutover', {}, source, [moveIn('Finishing')], /^Follow/],
    ['Cutover', {}, target, [moveIn('Keeping')], /^Settle/],
    ['Cutover', {}, source, [moveIn('Failed', { failure })], /^conflict.*DoesNotFit/],
    ['Rollback', {}, source, [moveIn('Copying')], /^Rollback/],
    ['Rollback', {}, undefined, [moveIn('Switching')], /^conflict.*in a moment/],
    ['Rollback', {}, target, [moveIn('Keeping', failedRollback)], /^Rollback/],
    ['Rollback', {}, target, [moveIn('Evicting', { ...back, isRollback: true })], /^Follow/],
    ['Rollback', {}, source, [moveIn('Keeping', { ...back, isRollback: true })], /^Settle/],
    ['Rollback', {}, { ...target, volumeName: 'newer' }, [moveIn('Keeping')], /^skipped.*later move first/],
    ['Follow', {}, { ...target, volumeName: 'newer' }, [moveIn('Keeping')], /^skipped.*no longer on/],
    ['Rollback', {}, target, [moveIn('Completed')], /^skipped.*no longer keeps/],
    ['Rollback', {}, target, [moveIn('Keeping'), moveIn('Failed', { ...later, failure })], /^skipped.*name it/],
    ['Rollback', {}, source, [moveIn('Failed', { failure })], /^done/],
  ])('%#: %s with %j', (verb, wish, volume, moves, expected) => {
    const request = { verb, wish: { storageClassName: 'fast', ...wish } };
    const subject = { claimName: 'data', claim: volume && claimOn(volume) };
    expect(summary(choose(request, subject, moves))).toMatch(expected);
  });
});

test.each([
  [moveIn('Copying'), false, undefined],
  [moveIn('AwaitingCutover', { ...manual, reason: 'CutoverIsManual' }), false, 'AwaitingCutover'],
  [moveIn('AwaitingCutover', { reason: 'CutoverIsManual' }), false, undefined],
  [moveIn('Keeping'), false, 'Moved'],
  [moveIn('Refused', { failure }), false, 'The move was refused. It is too large. Ask for more.'],
  [moveIn('Failed', { failure: { reason: 'Abandoned' } }), true, 'Abandoned'],
  [moveIn('Keeping', { ...back, rollbackFailure: { generation: 1 } }), true, undefined],
  [moveIn('Keeping', failedRollback), true, expect.stringMatching(/did not happen.* too large/)],
  [moveIn('Keeping', { ...back, isRollback: true }), true, 'RolledBack'],
  [moveIn('Keeping', { ...back, isRollback: true }), false, 'Someone has rolled the move back.'],
])('how a move has ended, case %#', (move, goesBack, expected) => {
  const ending = endingOf(move, goesBack);
  expect(ending?.message ?? ending?.state).toEqual(expected);
});

test.each([
  [0n, true, { totalMs: 25_000, isUpperBound: false }],
  [BigInt(10 * Gi), true, { totalMs: 127_400, passes: 1 }],
  [BigInt(10 * Gi), false, { totalMs: 234_800, passes: 2 }],
  [undefined, true, { totalMs: 229_800, isUpperBound: true }],
])('the downtime for %s bytes, with a live copy: %s', (dataBytes, canCopyLive, expected) => {
  const capacityBytes = BigInt(20 * Gi);
  expect(expectedDowntime({ dataBytes, capacityBytes, canCopyLive })).toMatchObject(expected);
});

test.each([
  [1.5 * Gi, 6 * Gi, 100 << 20, '1.5Gi of 6Gi (25%), 100Mi/s, 46s left'],
  [0, Gi, 0, '0 bytes of 1Gi (0%)'],
  [2 * Gi, Gi, 1024, '2Gi, 1Ki/s'],
  [0, 0, 0, '0 bytes'],
])('the figures for %d of %d bytes', (bytes, totalBytes, bytesPerSecond, text) => {
  expect(figuresText({ bytes, totalBytes, bytesPerSecond })).toBe(text);
});

test('a move that stalls or falls silent says so, and shows no stale rate', () => {
  const said = [];
  let shown;
  const narrator = new MoveNarrator({
    say: (line, tone) => said.push([tone, line]),
    show: (_, line) => (shown = line),
  });
  const progress = { bytes: 1024, totalBytes: 2048, bytesPerSecond: 1024 };
  const copying = moveIn('Copying', {
    metadata: { resourceVersion: '1' },
    message: 'A.',
    progress,
  });
  narrator.tell(copying, 0);
  expect(shown).toContain('1Ki/s');
  for (const nowMs of [30_000, 60_000, 90_000]) narrator.tell(copying, nowMs);
  expect(shown).toBeUndefined();
  const conditions = [{ type: 'Stalled', status: 'True' }];
  narrator.tell(moveIn('AwaitingCutover', { message: 'A budget forbids it.', conditions }), 99_000);
  expect(said).toEqual([
    [undefined, 'pvc/data: Copying: A.'],
    [
      'warning',
      expect.stringContaining('Nothing has changed for 1m. Check that the operator runs'),
    ],
    ['warning', 'pvc/data: Stalled: A budget forbids it.'],
  ]);
});

describe('the workload', () => {
  const pod = (status = {}, metadata = {}) => ({
    metadata: { name: 'web-1', ...metadata },
    spec: { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data-db-0' } }] },
    status: { phase: 'Running', ...status },
  });
  const ready = {
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '1970-01-01T00:00:09Z' }],
  };
  const crashing = { containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
  const none = { waitsFor: 'no pod uses the claim yet' };

  test.each([
    [[pod(ready)], true, { readyAtMs: 9000 }],
    [[pod(ready), pod(crashing)], true, { waitsFor: 'pod/web-1 is not Ready (CrashLoopBackOff)' }],
    [[pod(ready, { annotations: { 'stowage.dev/move': 'a' } })], true, none],
    [[pod({ phase: 'Failed' })], true, none],
    [[pod({ phase: 'Succeeded' })], true, {}],
    [[], false, {}],
  ])('whether it is back, case %#', (pods, expectsPod, expected) => {
    expect(readinessOf('data-db-0', pods, expectsPod)).toEqual(expected);
  });

  const ofDeployment = {
    labels: { 'pod-template-hash': 'abc' },
    ownerReferences: [{ kind: 'ReplicaSet', name: 'web-abc', controller: true }],
  };
  const set = {
    metadata: { namespace: 'a', name: 'db' },
    spec: { volumeClaimTemplates: [{ metadata: { name: 'data' } }] },
  };
  test.each([
    [[pod()], [], ['Pod/web-1']],
    [[pod({}, ofDeployment)], [], ['Deployment/web']],
    [[], [set], ['StatefulSet/db']],
    [[], undefined, ['data-db']],
  ])('what a cutover disturbs, case %#', (pods, sets, expected) => {
    const claim = { metadata: { namespace: 'a', name: 'data-db-0' } };
    expect(workloadsOf(claim, pods, sets)).toEqual(expected);
  });
});

// A task is named after its workloads, and one with `!` fails.
test.each([
  [1, 'a b', '+a -a +b -b'],
  [2, 'a b c', '+a +b -a -b +c -c'],
  [3, 'a1 a2 b', '+a1 +b -a1 -b +a2 -a2'],
  [3, 'a ab b', '+a -a +ab -ab +b -b'],
  [2, 'a! b c', '+a! +b -a! -b'],
])('with %d at once, %s run as %s', async (parallel, names, expected) => {
  const log = [];
  const tasks = names.split(' ').map((name) => ({ name, workloads: name.match(/[a-z]/g) }));
  await runInTurn(tasks, parallel, async ({ name }) => {
    log.push(`+${name}`);
    await Promise.resolve();
    log.push(`-${name}`);
    return !name.endsWith('!');
  });
  expect(log.join(' ')).toBe(expected);
});
