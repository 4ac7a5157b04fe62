import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

// Objects go in and out beneath the API server, which would give each a new UID and generation.
// Owner references, bindings and the hash of a Secret all depend on the UID.

/** Makes the API server store JSON. It reads JSON whatever it stores. */
export const STORE_JSON = '--storage-media-type=application/json';

const encode = (text) => Buffer.from(text).toString('base64');
const decode = (text) => Buffer.from(text, 'base64').toString();

/** The etcd of a test's control plane. */
export function etcdOf({ directory }) {
  const read = (file) => readFileSync(join(directory, file), 'utf8');
  const [, url] = [...read('etcd.log').matchAll(/advertise.client.urls\W+(https:[/\d.:]+)/gi)].at(
    -1,
  );
  const [ca, cert, key] = ['-ca.crt', '.crt', '.key'].map((end) => read(`pki/etcd-client${end}`));

  async function post(path, body) {
    const response = await new Promise((resolve, reject) => {
      request(url + path, { method: 'POST', ca, cert, key }, resolve)
        .on('error', reject)
        .end(JSON.stringify(body));
    });
    const answer = await json(response);
    if (response.statusCode !== 200) throw new Error(`etcd refused: ${JSON.stringify(answer)}`);
    return answer;
  }

  return {
    /** Every object, as `{ key, object }`. Needs {@link STORE_JSON}. */
    async dump() {
      const range = { key: encode('/registry/'), range_end: encode('/registry0') };
      const { kvs } = await post('/v3/kv/range', range);
      return kvs.map((it) => ({ key: decode(it.key), object: JSON.parse(decode(it.value)) }));
    },
    async restore(entries) {
      for (const { key, object } of entries) {
        await post('/v3/kv/put', { key: encode(key), value: encode(JSON.stringify(object)) });
      }
    },
  };
}
