import { expect, test, vi } from 'vitest';
import { systemClock } from '../base/clock.js';
import { overviewOf } from '../inspect/overview.js';
import { Feed } from './feed.js';

vi.mock('../inspect/overview.js');

test('a refresh that throws keeps the last view, says so, and recovers', () => {
  let refresh, change;
  const clock = { ...systemClock, after: (_, callback) => void (refresh = callback) };
  const follow = ({ onChange }) => new Promise(() => (change = onChange));
  const feed = new Feed({ client: { clock, connection: {} }, gaps: [], follow });
  const updates = [];
  feed.subscribe((update) => updates.push(update));
  void feed.run(1000, new AbortController().signal);
  const good = () => ({
    drivers: [],
    replicas: [],
    gaps: [],
    volumes: [{ namespace: 'a', name: 'b' }],
  });
  const bad = () => {
    throw new Error('odd object');
  };
  for (const overview of [good, bad, good]) {
    vi.mocked(overviewOf).mockImplementation(overview);
    change('objects');
    refresh();
  }
  expect(updates).toMatchObject([
    { gaps: [], changed: [{ name: 'b' }] },
    { gaps: [{ why: 'odd object' }], removed: [] },
    { gaps: [], changed: [] },
  ]);
});
