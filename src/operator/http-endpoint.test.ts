import { lookup } from 'node:dns/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveHttp } from './http-endpoint.js';

vi.mock('node:dns/promises');

test('localhost is reached at 127.0.0.1, though a pod’s hosts file also gives ::1', async () => {
  vi.mocked(lookup).mockResolvedValue([
    { address: '::1', family: 6 },
    { address: '127.0.0.1', family: 4 },
  ] as never);
  const routes = new Map([['/metrics', () => ({ status: 200, body: 'up' })]]);
  const endpoint = await serveHttp('localhost:0', routes);
  onTestFinished(() => endpoint.close());
  expect(lookup).toHaveBeenCalledWith('localhost', { all: true });
  expect(endpoint.address).toMatch(/^127\.0\.0\.1:/);
  expect(await (await fetch(`http://${endpoint.address}/metrics`)).text()).toBe('up');
});
