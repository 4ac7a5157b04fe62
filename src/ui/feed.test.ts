import { expect, test, vi } from 'vitest';
import { viewWith, volumeAt } from '../../test/support/page-views.js';
import { ManualClock } from '../testing/manual-clock.js';
import { Feed } from './feed.js';
import { viewOf } from './view.js';

vi.mock('./view.js', async (original) => ({ ...(await original()), viewOf: vi.fn() }));
vi.mock('./probe.js');

test('a refresh that throws keeps the last view, says so, and recovers', async () => {
  let change;
  const clock = new ManualClock();
  const follow = ({ onChange }) => new Promise(() => (change = onChange));
  const feed = new Feed({ client: { clock }, claims: new Map(), follow }, { server: '' });
  const [updates, outages] = [[], []];
  feed.subscribe((update) => updates.push(update));
  void feed.run(1000, new AbortController().signal);
  const good = () => viewWith({ volumes: [volumeAt('a/b')] });
  const bad = () => {
    throw new Error('odd object');
  };
  for (const view of [good, bad, good]) {
    vi.mocked(viewOf).mockImplementation(view);
    change('objects');
    await clock.advance(200);
    outages.push(feed.newsSince(0).outage);
  }
  expect(updates).toMatchObject([
    { gaps: [], changed: [{ name: 'b' }] },
    { gaps: [{ why: 'odd object' }], removed: [] },
    { gaps: [], changed: [] },
  ]);
  expect(outages).toEqual([
    undefined,
    'The latest changes cannot be shown: odd object.',
    undefined,
  ]);
});
