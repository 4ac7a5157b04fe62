import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { parseKubeconfig } from '../../src/kube/auth/kubeconfig/parse.js';
import { loadConnection } from '../../src/kube/auth/load-connection.js';
import { parseProxyUrl, proxyFromEnvironment } from '../../src/kube/http/proxy.js';
import { scratchFolder } from '../support/credentials.js';
import {
  damaged,
  expectClear,
  fuzz,
  joined,
  listOf,
  mutated,
  oneOf,
  orRefused,
  staysLinear,
} from './fuzz.js';
import { YAML_MARKS } from './grammars.js';

// No message has these letters of its own. There is no exec plugin, which damage would redirect.
const SECRET = 'ZQZQZQZQZQZQZQZQ';
const config = oneOf(
  { token: SECRET, as: 'u', 'as-groups': ['g'], 'as-user-extra': { k: ['v'] } },
  { username: 'u', password: SECRET },
  { 'auth-provider': { config: { 'id-token': SECRET } } },
).map((user) => ({
  'current-context': 'main',
  contexts: [{ name: 'main', context: { cluster: 'c', user: 'u', namespace: 'n' } }],
  clusters: [
    {
      name: 'c',
      cluster: { server: 'https://api.test/x', 'proxy-url': `http://u:${SECRET}@p.test` },
    },
  ],
  users: [{ name: 'u', user }],
}));
const yaml = config.map((it) => stringify(it));
const oddConfig = fc.oneof(
  mutated(yaml, YAML_MARKS),
  damaged(config).map((it) => stringify(it)),
);

let folder;
fuzz('a damaged kubeconfig is usable, or refused without its secrets', oddConfig, async (text) => {
  const kubeconfig = join((folder ??= scratchFolder().root), 'config');
  writeFileSync(kubeconfig, text);
  const connection = await loadConnection({ kubeconfig, environment: {} }).catch((error) => {
    expectClear(error);
    expect(error.message).not.toContain('ZQZ');
  });
  if (!connection) return;
  expect(new URL(connection.server).protocol).toMatch(/^https?:$/);
  const { headers = {} } = await connection.credentials.get();
  for (const value of Object.values(headers).flat()) expect(value).toMatch(/^[ -~\x80-\xff]+$/);
});

const PROXY = 'http://proxy.test:3128';
const host = oneOf('a.test', 'api.a.test', '192.0.2.9', '[2001:db8::1]');
const rule = fc.oneof(
  joined(oneOf('', '.', '*.'), host, oneOf('', ':443', ':6443')),
  oneOf('192.0.2.0/28', '2001:db8::/32', '2001:db8::1', 'fe80::1%eth0', '::ffff:192.0.2.9/128'),
);
const rules = listOf(rule, ', ');
const isDirect = (name, NO_PROXY) =>
  !proxyFromEnvironment(`https://${name}`, { HTTPS_PROXY: PROXY, NO_PROXY });

fuzz(
  'each rule of NO_PROXY counts by itself, whatever the others are',
  host,
  mutated(rules),
  mutated(rules),
  (name, a, b) => {
    expect(isDirect(name, `${a},${b}`)).toBe(isDirect(name, a) || isDirect(name, b));
    expect(isDirect(name, `${a},${name}:443,${b}`)).toBe(true);
  },
);

fuzz(
  'a damaged proxy address is usable, or refused without its password',
  mutated(joined(oneOf('', 'http://', 'socks5h://'), oneOf(`u:${SECRET}@`), host)),
  (text) => {
    const address = orRefused(() => parseProxyUrl(text, 'HTTPS_PROXY'));
    if (address) expect(new URL(address).protocol).toMatch(/^(https?|socks5):$/);
    else expect(() => parseProxyUrl(text, 'HTTPS_PROXY')).toThrow(/^[^Z]*$/);
  },
);

staysLinear('kubeconfigs', yaml, (text) => parseKubeconfig(text, 'f'));
staysLinear('NO_PROXY', rules, (text) => isDirect('b.test', text));
