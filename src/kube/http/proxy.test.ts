import { expect, test } from 'vitest';
import { proxyFromEnvironment } from './proxy.js';

const proxy = 'http://proxy.test:3128';

test.each([
  ['https://a.test', { HTTPS_PROXY: proxy, https_proxy: 'other:1' }, proxy],
  ['https://a.test', { HTTPS_PROXY: '', https_proxy: 'proxy.test:3128' }, proxy],
  ['https://a.test', { HTTP_PROXY: proxy }, undefined],
  ['http://a.test', { http_proxy: proxy, HTTPS_PROXY: 'other:1' }, proxy],
  ['https://a.test', { HTTPS_PROXY: proxy, no_proxy: 'a.test' }, undefined],
  ['https://a.test', { HTTPS_PROXY: 'socks5h://p.test:1080' }, 'socks5://p.test:1080'],
])('%s with %j goes through %s', (server, environment, expected) => {
  expect(proxyFromEnvironment(server, environment)).toBe(expected);
});

test.each([
  ['localhost:6443', '', 'direct'],
  ['127.1.2.3', '', 'direct'],
  ['[::1]:6443', '', 'direct'],
  ['a.test', 'x, *', 'direct'],
  ['a.test', 'x, A.Test ,', 'direct'],
  ['api.a.test', 'a.test', 'direct'],
  ['banana.test', 'a.test', 'proxied'],
  ['api.a.test', '.a.test', 'direct'],
  ['api.a.test', '*.a.test', 'direct'],
  ['a.test', '.a.test,*.a.test', 'proxied'],
  ['a.test', 'a.test:443', 'direct'],
  ['a.test:6443', 'a.test:443', 'proxied'],
  ['bücher.test', 'bücher.test', 'direct'],
  ['192.0.2.9', '192.0.2.0/28', 'direct'],
  ['192.0.2.16', '192.0.2.0/28', 'proxied'],
  ['192.0.2.9:6443', '192.0.2.9:6443', 'direct'],
  ['192.0.2.9', '2.9,192.0.2.0/99,::/0,:443,.', 'proxied'],
  ['[2001:db8::1]', '2001:db8::/32', 'direct'],
  ['[2001:db8::1]', '2001:db8:0::1', 'direct'],
  ['[2001:db8::1]:6443', '[2001:db8::1]:6443', 'direct'],
  ['[2001:db8::1]', '[2001:db8::1]:6443', 'proxied'],
])('%s with NO_PROXY=%j is %s', (host, NO_PROXY, route) => {
  const found = proxyFromEnvironment(`https://${host}`, { HTTPS_PROXY: proxy, NO_PROXY });
  expect(found).toBe(route === 'direct' ? undefined : proxy);
});

test('a bad proxy is refused without its password', () => {
  expect(() => proxyFromEnvironment('https://a.test', { HTTPS_PROXY: 'ftp://me:pw@p' })).toThrow(
    /^HTTPS_PROXY is not a proxy's URL: [^@]*$/,
  );
});
