import { expect, onTestFinished, test, vi } from 'vitest';
import { ManualClock } from '../../testing/manual-clock.js';
import { displayOn } from './display.js';

function setUp(isTTY) {
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.unstubAllEnvs());
  const written = [];
  const write = (text) => written.push(text);
  const clock = new ManualClock();
  const display = displayOn({ isTTY, columns: 10, write }, (line) => write(`${line}\n`), clock);
  return { display, clock, text: () => written.join('') };
}

test('a log gets the figures every ten seconds', async () => {
  const { display, clock, text } = setUp(false);
  for (const line of ['1%', '2%', '3%']) {
    display.show('data', line);
    await clock.advance(5000);
  }
  expect(text()).toBe('1%\n3%\n');
});

test('a terminal keeps the figures below the other lines, within its width', () => {
  const { display, text } = setUp(true);
  display.show('data', '1% of a great deal');
  display.say('news');
  display.show('data', undefined);
  const erase = '\r\x1b[1A\x1b[J';
  expect(text()).toBe(`1% of a …\n${erase}news\n1% of a …\n${erase}`);
});
