import { expect, test } from 'vitest';
import { ManualClock } from '../testing/manual-clock.js';
import { WarnOnce } from './warn-once.js';

const object = (name, uid = '1') => ({ metadata: { name, uid } });
const [full, slow] = [{ message: 'full' }, { message: 'slow' }];

test('a state is news once, and again after it has ended or its object was replaced', () => {
  const said = new WarnOnce({ clock: new ManualClock() });
  expect(said.news(object('a'), [full, full])).toEqual([full]);
  expect(said.news(object('a'), [full, slow])).toEqual([slow]);
  expect(said.news(object('a'), [slow])).toEqual([]);
  expect(said.news(object('a'), [full, slow])).toEqual([full]);
  expect(said.news(object('a', '2'), [slow])).toEqual([slow]);
});

test('a topic is news once however it is worded, until it is due again', async () => {
  const clock = new ManualClock();
  const said = new WarnOnce({ clock }, { repeatAfterMs: 1000 });
  const at = (percent) => [{ topic: 'full', message: `${percent}% full` }];
  expect(said.news(object('a'), at(90))).toEqual(at(90));
  await clock.advance(999);
  expect(said.news(object('a'), at(91))).toEqual([]);
  await clock.advance(1);
  expect(said.news(object('a'), at(92))).toEqual(at(92));
});

test('objects that have gone are forgotten', () => {
  const said = new WarnOnce({ clock: new ManualClock() });
  for (const name of ['a', 'b', 'c']) said.news(object(name), [{ message: name }]);
  said.retain([object('a'), object('b')]);
  said.forget('a');
  expect(said.standing()).toEqual([{ message: 'b' }]);
});
