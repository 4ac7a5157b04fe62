import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, inject, onTestFinished } from 'vitest';

const ARGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** The page's files, as they are bundled. */
export const bundledAssets = () => pathToFileURL(join(inject('programs'), 'ui/'));

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const paths = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = process.env.STOWAGE_CHROMIUM ?? paths.find(existsSync);
  if (!found) throw new Error('Install Chromium, or give its path in STOWAGE_CHROMIUM.');
  return found;
}

/**
 * One browser for a test file. Gives a function that opens a tab. A test fails if its page throws,
 * breaks its content security policy, or asks any other server for anything.
 */
export function useBrowser() {
  let browser, context;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: ARGS });
    context = await browser.newContext({
      viewport: { width: 1360, height: 760 },
      colorScheme: 'light',
      locale: 'en-GB',
      timezoneId: 'UTC',
      permissions: ['clipboard-read', 'clipboard-write'],
    });
  });
  afterAll(() => browser?.close());

  return async (url, { width = 1360, hasOwnClock = false } = {}) => {
    // Playwright's clock is that of a whole context.
    const page = await (hasOwnClock ? browser : context).newPage();
    const faults = [];
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    const [base] = url.split('#');
    page.on('request', (it) => it.url().startsWith(base) || faults.push(it.url()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (it) => /Content Security/.test(it.text()) && faults.push(it.text()));
    if (hasOwnClock) await page.clock.install();
    await page.setViewportSize({ width, height: 760 });
    await page.goto(url);
    return tabOf(page);
  };
}

function tabOf(page) {
  /** Has the page ask now, as it does when its tab comes to the front, and gives these texts. */
  const texts = (selector) => () =>
    page.evaluate((selector) => {
      document.dispatchEvent(new Event('visibilitychange'));
      return [...document.querySelectorAll(selector)].map((it) =>
        it.innerText.replace(/\s+/g, ' ').trim(),
      );
    }, selector);
  const text = (selector) => async () => (await texts(selector)()).join('\n');
  return {
    page,
    texts,
    text,
    claims: texts('#volumes .col-claim'),
    /** Waits until the elements show this text. */
    shows: (selector, expected) => expect.poll(text(selector)).toMatch(expected),
    row: (name) => page.locator('#volumes').getByRole('link', { name, exact: true }),
    topOf: async (locator) => Math.round((await locator.boundingBox()).y),
    hash: () => new URL(page.url()).hash,
  };
}
