// How the page handles, with the real server and views that the test makes up.
import { expect, onTestFinished, test } from 'vitest';
import { Ledger } from '../../src/ui/ledger.js';
import { servePage } from '../../src/ui/server.js';
import { concernAbout, viewWith, volumeAt } from '../support/page-views.js';
import { bundledAssets, useBrowser } from './chromium.js';

const open = useBrowser();

const COMMAND = 'kubectl describe pod web -n shop';
const EXPLANATION = {
  reason: 'MountFailed',
  needsAction: true,
  summary: 'The pod cannot mount its volume.',
  details: Array.from({ length: 60 }, (_, at) => `Detail ${at + 1}.`),
  next: [{ why: 'Read its Events', command: COMMAND }],
  gaps: [],
};

const many = (count, percentOf = (at) => 80 - at / count) =>
  Array.from({ length: count }, (_, at) =>
    volumeAt(`shop/data-${String(at).padStart(5, '0')}`, percentOf(at)),
  );

async function serve(view) {
  const ledger = new Ledger();
  const about = {
    server: 'https://cluster',
    notice: 'Simulated.',
    invocation: { programWords: ['stowage'], clusterWords: ['--context', 'a b'] },
  };
  const dataAtMs = new Date().setUTCHours(9, 8, 7);
  const stage = {
    explanation: { state: 'Found', value: EXPLANATION },
    show: (next) => ledger.record(viewWith(next)),
  };
  const feed = { newsSince: (revision) => ({ ...ledger.since(revision), about, dataAtMs }) };
  const details = { of: async () => ({ explanation: stage.explanation }) };
  const server = await servePage({ feed, details }, { port: 0, assets: bundledAssets() });
  onTestFinished(() => server.close());
  stage.show(view);
  return Object.assign(stage, server, { ledger });
}

/** Resolves once the page has taken in the latest view, whether or not it shows it. */
async function delivered({ page, text }, { ledger }) {
  let isAsked = false;
  page.on('request', (it) => (isAsked ||= it.url().endsWith(`since=${ledger.revision}`)));
  await expect.poll(() => text('h1')().then(() => isAsked)).toBe(true);
}

test('a row that is pressed while an update arrives opens', async () => {
  const stage = await serve({ volumes: [volumeAt('shop/a', 50), volumeAt('shop/b', 40)] });
  const tab = await open(stage.url);
  await tab.row('shop/a').hover();
  await tab.page.mouse.down();
  const volumes = [volumeAt('shop/a', 51), volumeAt('shop/b', 95)];
  stage.show({ volumes, concerns: [concernAbout('shop/web')] });
  await delivered(tab, stage);
  await tab.page.mouse.up();

  await tab.shows('#panel h2', 'shop/a');
  await tab.shows('#volumes', /shop\/a fast 51%.*shop\/b fast 95%/);
});

test('rows that are scrolled to keep their places, and catch up when asked', async () => {
  const stage = await serve({ volumes: many(90) });
  const tab = await open(stage.url);
  const row = tab.row('shop/data-00060');
  await row.scrollIntoViewIfNeeded();
  const top = await tab.topOf(row);

  const volumes = many(90, (at) => at).filter(({ name }) => name !== 'data-00059');
  stage.show({ volumes, concerns: [concernAbout('shop/web'), concernAbout('shop/api')] });
  await tab.shows('#volumes', /data-00059[^/]*Deleted shop\/data-00060 fast 60%/);
  await tab.shows('header', '2 need action');
  expect(Math.abs((await tab.topOf(row)) - top)).toBeLessThanOrEqual(1);

  await tab.page.getByRole('button', { name: 'Update list' }).click();
  await expect.poll(async () => (await tab.claims())[0]).toBe('shop/data-00089');
  expect(await tab.claims()).toHaveLength(89);
  await tab.shows(':focus', 'shop/data-00089');
});

test('selected text stays until it is let go, and a command is copied for the same cluster', async () => {
  const stage = await serve({ volumes: [volumeAt('shop/a', 50)] });
  const tab = await open(`${stage.url}#volume=shop/a`);
  await tab.page.locator('#usage p').first().selectText();
  stage.show({ volumes: [volumeAt('shop/a', 60)] });
  await tab.shows('#volumes', '60%');
  expect(await tab.page.evaluate(() => String(getSelection()))).toMatch(/^5Gi used of/);

  await tab.page.evaluate(() => getSelection().removeAllRanges());
  await tab.shows('#usage', '6Gi used of');
  await tab.page.getByRole('button', { name: 'Copy' }).click();
  await tab.shows('.command', 'Copied');
  const copied = await tab.page.evaluate(() => navigator.clipboard.readText());
  expect(copied).toBe(`${COMMAND} --context 'a b'`);
});

test('a server that hangs or has gone gives one notice, in view, with the time of the last data', async () => {
  const stage = await serve({ volumes: many(90) });
  const tab = await open(stage.url, { hasOwnClock: true });
  const { page } = tab;
  await tab.shows('.verdict.good', 'Nothing needs action');
  await tab.row('shop/data-00080').scrollIntoViewIfNeeded();
  const colourOf = (selector) =>
    page.evaluate((it) => getComputedStyle(document.querySelector(it)).color, selector);

  await page.route('**/news*', () => undefined);
  await expect
    .poll(() => page.clock.fastForward(5000).then(tab.texts('[role=alert]')))
    .toEqual([expect.stringMatching(/^The last data is from .*9:08.* does not answer\.$/)]);
  const { y, height } = await page.getByRole('alert').boundingBox();
  expect([y > 0, y + height <= 760]).toEqual([true, true]);
  expect(await tab.text('#connection, #verdict')()).toMatch(/^Not live\nUnknown whether/);
  expect(await colourOf('#volumes .badge')).toBe(await colourOf('#count'));

  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await expect.poll(() => page.clock.fastForward(1000).then(tab.text('#connection'))).toBe('Live');
  stage.close();
  await tab.shows('[role=alert]', /^The last data is from .* has stopped/);
});

test('a panel says that it is loading, or why it cannot load', async () => {
  const stage = await serve({ volumes: [volumeAt('shop/a', 50)] });
  stage.explanation = { state: 'Loading' };
  const tab = await open(`${stage.url}#volume=shop/a`);
  await tab.shows('#panel', 'Loading…');
  stage.explanation = { state: 'Failed', why: 'pods is forbidden' };
  await tab.shows('#panel', 'could not be loaded: pods is forbidden');
  await tab.page.route('**/subject*', (route) => route.abort());
  await tab.shows('#panel', 'could not be loaded: stowage ui has stopped');
});

test.for([400, 820, 1024, 1360])(
  'at %i px nothing is cut off, and a panel far down opens in view, scrolls and closes in place',
  async (width) => {
    const long = `analytics/data-${'kafka-production-'.repeat(5)}broker`;
    const troubled = {
      needsAction: true,
      severity: 'Warning',
      reason: 'AttributesClassNotPickedUp',
    };
    const volumes = [
      ...[1, 2].map((at) => volumeAt(`${long}-${at}`, 100, { ...troubled, capacityBytes: 1e12 })),
      ...many(70).map((it) => ({ ...it, secondsToFull: 4e7 })),
    ];
    const stage = await serve({ volumes, concerns: [concernAbout(`${long}-1`)] });
    const tab = await open(stage.url, { width });
    const { page } = tab;
    const cutOff = () =>
      page.evaluate(() =>
        [...document.querySelectorAll('html, td, th, .tile, .concern, #panel')]
          .filter((it) => it.scrollWidth > it.clientWidth + 1)
          .map((it) => it.className || it.tagName),
      );
    await tab.shows('#volumes', /broker-1 .*broker-2 /);
    expect(await cutOff()).toEqual([]);

    const row = tab.row('shop/data-00050');
    await row.scrollIntoViewIfNeeded();
    const top = await tab.topOf(row);
    await row.click();
    await tab.shows('#panel:focus', 'Detail 60.');
    expect(await cutOff()).toEqual([]);
    expect(await tab.topOf(page.locator('#panel h2'))).toBeLessThan(130);
    await page.keyboard.press('End');
    await expect.poll(() => tab.topOf(page.getByText('Detail 60.'))).toBeLessThan(740);

    await page.keyboard.press('Escape');
    await expect.poll(tab.text(':focus')).toBe('shop/data-00050');
    expect(Math.abs((await tab.topOf(row)) - top)).toBeLessThanOrEqual(2);
  },
);

test('the keyboard does it all, and the address keeps it all', async () => {
  const volumes = [
    volumeAt('shop/db-1', 30),
    volumeAt('shop/db-2', 20),
    volumeAt('shop/db-3', 10, { storageClass: 'slow' }),
    volumeAt('shop/db-4', undefined, { isMounted: false }),
    volumeAt('shop/web', 40),
    volumeAt('logs/db-5', 50),
  ];
  const stage = await serve({ volumes });
  const tab = await open(stage.url);
  const { page } = tab;
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await tab.shows('#notice, #count', 'Simulated.\n6 claims');
  await press('/', 'd', 'b', 'Tab', 's', 'Tab', 'f', 'Tab', 'Tab', 'o');
  await expect.poll(tab.claims).toEqual(['shop/db-1', 'shop/db-2']);
  await page.getByRole('button', { name: 'Used' }).focus();
  await press('Enter');
  await tab.shows('[aria-sort=descending]', 'Used');
  await press('Enter');
  await expect.poll(tab.claims).toEqual(['shop/db-2', 'shop/db-1']);
  await press('/', 'Enter', 'ArrowDown', 'Enter');
  await tab.shows('#panel:focus', 'shop/db-1');
  expect(tab.hash()).toBe(
    '#search=db&namespace=shop&class=fast&state=ok&sort=used&volume=shop/db-1',
  );

  await page.reload();
  await tab.shows('#panel h2', 'shop/db-1');
  await expect.poll(tab.claims).toEqual(['shop/db-2', 'shop/db-1']);
  await page.goBack();
  await expect.poll(tab.texts('#panel')).toEqual([]);

  await page.getByLabel('Search volumes').fill('nothing');
  await tab.shows('.empty', 'No claim matches.');
  await page.getByRole('link', { name: /^Clear/ }).press('Enter');
  await expect.poll(tab.claims).toHaveLength(6);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  await page.getByRole('button', { name: 'Switch theme' }).press('Enter');
  expect(await background()).toBe(light);
});

test('with 10,000 claims and 3,000 troubles it keeps few rows, and is sent only what changes', async () => {
  const volumes = many(10_000);
  const concerns = volumes.slice(0, 3000).map(({ name }) => concernAbout(`shop/${name}`));
  const stage = await serve({ volumes, concerns });
  const tab = await open(stage.url);
  await tab.shows('#verdict, #count', '3,000 things need action\n10,000 claims');
  expect(await tab.claims()).toHaveLength(100);

  const sizes = [];
  await delivered(tab, stage);
  tab.page.on('response', async (it) => sizes.push((await it.text().catch(() => '')).length));
  const worst = concernAbout('shop/worst', { severity: 'Critical' });
  stage.show({ volumes, concerns: [...concerns, worst] });
  await tab.shows('.concern:first-child', 'shop/worst');
  await expect.poll(() => Math.max(...sizes)).toBeGreaterThan(350);
  expect(Math.max(...sizes)).toBeLessThan(2000);

  await tab.page.getByRole('button', { name: 'Show more (9,900 left)' }).press('Enter');
  await expect.poll(tab.claims).toHaveLength(200);
  await tab.shows(':focus', 'shop/data-00100');
  await tab.page.getByLabel('Search volumes').fill('data-0999');
  await tab.shows('#count', '10 of 10,000 claims');
});
