import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { storageDriverCrd, storageDrivers } from '../../src/drivers/storage-driver.js';
import { loadConnection } from '../../src/kube/auth/load-connection.js';
import { configMaps, persistentVolumeClaims } from '../../src/kube/resources.js';
import { startControlPlane } from '../../src/testing/control-plane.js';
import { installCrds } from '../../src/testing/install-crds.js';
import { eventually, testClient } from '../support/cluster.js';
import { startStowage } from '../support/programs.js';
import { openPage } from './chromium.js';

const HOSTILE = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;

const addressFrom = (program) =>
  expect
    .poll(() => program.stdout, { timeout: 90_000 })
    .toMatch(/http:\/\/127\S+\n/)
    .then(() => program.stdout.match(/http:\/\/127\S+/)[0]);

async function statusOf(url, options = {}) {
  const [response] = await once(request(url, options).end(), 'response');
  response.destroy();
  return response.statusCode;
}

test('the sandbox’s page is live, works by keyboard, and shows hostile text as text', async () => {
  const sandbox = startStowage(['sandbox']);
  onTestFinished(() => sandbox.stop());
  const url = await addressFrom(sandbox);
  const [, kubeconfig] = await eventually(() => sandbox.stdout.match(/kubeconfig is (\S+)\n/));
  const client = testClient(await loadConnection({ kubeconfig }));
  const { page, requests, errors, text, rows } = await openPage(url);

  await expect.poll(text('#drivers')).toMatch(/disk\.example\.com\s+Available[^]*disk-node\s+1\/1/);
  await expect.poll(rows).toEqual(['default/journal', 'default/data']);
  await expect.poll(text('#volumes tr:first-child')).toMatch(/\d+%\s+5 GiB/);

  for (const key of ['/', ...'jour', 'Enter', 'Enter']) await page.keyboard.press(key);
  expect(await rows()).toEqual(['default/journal']);
  await expect.poll(text('#detail')).toMatch(/default\/journal[^]*used of[^]*To 5 GiB[^]*To 2 GiB/);
  expect(await page.locator('#detail svg .used-line').count()).toBe(1);

  const journal = { namespace: 'default', name: 'journal' };
  await client.patch(persistentVolumeClaims, journal, {
    spec: { resources: { requests: { storage: '6Gi' } } },
  });
  await expect.poll(text('#volumes')).toContain('6 GiB');
  await expect.poll(text('#detail')).toContain('To 6 GiB');

  const annotations = { 'resize.topolvm.io/increase': HOSTILE.slice(0, 30) };
  await client.patch(persistentVolumeClaims, journal, { metadata: { annotations } });
  await expect.poll(text('#detail')).toContain('<img src=x onerror=');
  const data = {
    'all.json': JSON.stringify({
      apiVersion: 'v1',
      kind: HOSTILE,
      metadata: { name: HOSTILE.slice(0, 30) },
    }),
  };
  await client.create(configMaps, { metadata: { namespace: 'stowage', name: 'hostile' }, data });
  await client.create(storageDrivers, {
    metadata: { name: 'hostile' },
    spec: { manifests: { configMap: 'hostile' } },
  });
  await expect.poll(text('#drivers')).toMatch(/hostile\s+Degraded[^]*<img src=x onerror=/);
  expect(await page.locator('body img, body script').count()).toBe(0);
  expect(await page.title()).toBe('Stowage');

  await page.keyboard.press('Escape');
  await expect.poll(() => page.locator('#detail').isHidden()).toBe(true);
  expect(await page.locator(':focus').innerText()).toBe('default/journal');

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  await page.getByRole('button', { name: 'Switch theme' }).press('Enter');
  expect(await background()).toBe(light);

  expect(requests.filter((address) => !address.startsWith(url))).toEqual([]);
  expect(errors).toEqual([]);

  const { origin } = new URL(url);
  expect(await statusOf(`${origin}/events`)).toBe(403);
  expect(await statusOf(`${origin}/${'x'.repeat(24)}/`)).toBe(403);
  expect(await statusOf(url, { headers: { host: 'attacker.example' } })).toBe(403);
  expect(await statusOf(url, { method: 'POST' })).toBe(405);
  expect(await statusOf(`${url}..%2Fstowage.js`)).toBe(404);

  await sandbox.stop();
  await expect.poll(text('#connection')).toBe('Disconnected');
});

test('with 10,000 claims, `stowage ui` keeps few rows in the page and finds any', async () => {
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  const names = Array.from(
    { length: 10_000 },
    (_, index) => `claim-${String(index).padStart(5, '0')}`,
  ).values();
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const create = async () => {
    for (const name of names)
      await plane.client.create(persistentVolumeClaims, {
        metadata: { namespace: 'default', name },
        spec,
      });
  };
  await Promise.all(Array.from({ length: 32 }, create));
  const ui = startStowage(['ui', `--kubeconfig=${plane.kubeconfig}`]);
  const { page, text, rows } = await openPage(await addressFrom(ui));

  await expect.poll(text('#count')).toBe('10,000');
  expect(await rows()).toHaveLength(100);
  await page.getByRole('button', { name: 'Show more' }).click();
  expect(await rows()).toHaveLength(200);
  await page.getByLabel('Search volumes').fill('claim-0999');
  expect(await text('#count')()).toBe('10 of 10,000');
  expect(await ui.stop()).toMatchObject({ code: 0, stderr: '' });
});

test('the page shows the stages of a rollout, and what to run next', async () => {
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  await installCrds(plane.client, [storageDriverCrd]);
  const metadata = { name: 'disk.example.com' };
  const spec = { manifests: { configMap: 'disk' }, rollout: { strategy: 'Staged' } };
  await plane.client.create(storageDrivers, { metadata, spec });
  const report = (rollout) =>
    plane.client.patch(
      storageDrivers,
      metadata,
      { status: { rollout: { observedGeneration: 1, nodes: 8, ...rollout } } },
      { subresource: 'status' },
    );
  const batch = [
    { node: 'worker-2', step: 'Probing' },
    { node: 'worker-3', step: 'Soaking' },
  ];
  await report({ phase: 'Batches', updatedNodes: 3, batch, warning: 'A volume is fragile' });
  const ui = startStowage(['ui', `--kubeconfig=${plane.kubeconfig}`]);
  const { text, errors } = await openPage(await addressFrom(ui));

  await expect
    .poll(text('.stages'))
    .toMatch(/Batches[^]*3 of 8 nodes updated\s+worker-2\s+Probing[^]*fragile[^]*rollout status/);
  const failure = { node: 'worker-2', cause: HOSTILE };
  await report({ phase: 'RolledBack', updatedNodes: 8, batch: null, failure });
  await expect.poll(text('.stages')).toContain(`Failed on node worker-2: ${HOSTILE}`);
  expect(await text('.stages code')()).toBe('stowage rollout retry storagedriver/disk.example.com');
  expect(errors).toEqual([]);
});
