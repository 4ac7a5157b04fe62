import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../client.js';
import { fixedCredentials } from '../auth/credentials.js';

const ANSWER_BYTES = 32 * 2 ** 20;

test('a connection that is kept does not hold on to its first answer', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const heapBytes = async () => {
    await nextTurn();
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const server = createServer(({ url }, response) =>
    response.end(url === '/large' ? Buffer.alloc(ANSWER_BYTES, 'x') : ''),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new Client({
    server: `http://127.0.0.1:${server.address().port}`,
    namespace: 'default',
    credentials: fixedCredentials({}),
  });
  onTestFinished(() => {
    client.close();
    server.close();
  });
  const lengthOf = (path) => client.text({ path }).then(({ length }) => length);

  const before = await heapBytes();
  expect(await lengthOf('/large')).toBe(ANSWER_BYTES);
  expect(await lengthOf('/small')).toBe(0);
  expect((await heapBytes()) - before).toBeLessThan(ANSWER_BYTES / 2);
});
