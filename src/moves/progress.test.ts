import { expect, test } from 'vitest';
import { recordingLogger } from '../../test/support/cluster.js';
import { ProgressReader } from './progress.js';

const progress = { bytes: 1, totalBytes: 2, bytesPerSecond: 3 };
const LINE = `${JSON.stringify(progress)}\n`;
const UNREADABLE = new Error('no route to the node');

test.each([
  ['keeps writing', [LINE, LINE, LINE, LINE], { progress }],
  ['has been silent for six minutes', ['', '', '', ''], { hungRun: 4 }],
  ['wrote in between', ['', '', LINE, '', ''], {}],
  ['has a log that cannot be read', ['', UNREADABLE, UNREADABLE, ''], {}],
])('a mover that %s, read every two minutes', async (_, logs, expected) => {
  let nowMs = 0;
  let answer;
  const text = () => (answer === UNREADABLE ? Promise.reject(answer) : Promise.resolve(answer));
  const reader = new ProgressReader({ clock: { monotonic: () => nowMs }, text });
  const mover = { metadata: { namespace: 'shop', name: 'mover', uid: 'uid' } };
  let change;
  for (answer of logs) {
    nowMs += 120_000;
    change = await reader.read(mover, { run: 4 }, recordingLogger());
  }
  expect(change).toEqual(expected);
});
