import { expect, test } from 'vitest';
import { refusal, scratchFolder } from '../../../test/support/credentials.js';
import { loadConnection } from './load-connection.js';

const sample = `# Two contexts.
kind: Config
current-context: main
contexts:
- name: main
  context: {cluster: c, user: u, namespace: 007}
- name: other
  context: {cluster: c, namespace: elsewhere}
clusters:
- name: c
  cluster:
    server: https://api.test
    insecure-skip-tls-verify: no
users:
- name: u
  user:
    token: s3cr3t # A comment.
- name: unused
  user: 5
`;
const utf16 = () => Buffer.from(`\uFEFF${sample}`, 'utf16le');
const load = (content, context?) =>
  loadConnection({
    kubeconfig: scratchFolder().write('config', content),
    context,
    environment: {},
  });

test.each([
  ['plain', sample],
  ['with CRLF and a BOM', `\uFEFF${sample.replaceAll('\n', '\r\n')}`],
  ['in UTF-16LE', utf16()],
  ['in UTF-16BE', utf16().swap16()],
  ['among empty documents', `---\n---\n${sample}---\n# The end.\n`],
  ['that was appended to another', sample.replace('007', '01').replace('s3cr3t', 'old') + sample],
  ['with a merge key', `x: &x {token: s3cr3t}\n${sample.replace('token: s3cr3t', '<<: *x')}`],
  ['with a deeply nested field', `${sample}x: ${'['.repeat(400)}${']'.repeat(400)}`],
  [
    'with many aliases of a long text',
    `${sample}x: [&a ${'a'.repeat(300_000)}${', *a'.repeat(20)}]`,
  ],
])('reads a kubeconfig %s', async (_, content) => {
  const connection = await load(content);
  expect(connection).toMatchObject({
    server: 'https://api.test',
    namespace: '007',
    insecureSkipTlsVerify: false,
  });
  expect(await connection.credentials.get()).toEqual({
    headers: { authorization: 'Bearer s3cr3t' },
  });
});

test.each(['1'.repeat(30), '0x1F', 'yes', '.inf'])(
  'takes the token %s as it is spelled',
  async (token) => {
    const { credentials } = await load(sample.replace('s3cr3t', token));
    expect((await credentials.get()).headers).toEqual({ authorization: `Bearer ${token}` });
  },
);

test('takes another context by name', async () => {
  expect((await load(sample, 'other')).namespace).toBe('elsewhere');
  expect(await refusal(load(sample, 'constructor'))).toMatch(
    /unknown context "constructor": add it, or use one of "main", "other"$/,
  );
});

test.each([
  [sample, '', /config is empty/],
  [sample, 's3cr3t', /line 1: the document is not a mapping/],
  ['Config', 'Secret', /line 2: kind is not Config/],
  ['current-context: main', '', /no current-context: pass --context with one of "main", "other"/],
  ['context: main', 'context: gone', /line 3: current-context names the unknown context "gone"/],
  ['cluster: c,', 'cluster: d,', /line 6: contexts\[0\].context.cluster names the unknown cluster/],
  ['user: u,', 'user: v,', /line 6: .* unknown user "v"/],
  ['user: u,', `user: ${'v'.repeat(999)},`, /unknown user "v{252}…": add it/],
  ['name: unused', 'name: u', /line 18: users\[1\].name repeats "u"/],
  ['- name: c\n', '  name: c\n', /line 9: clusters is not a list/],
  ['verify: no', 'verify: maybe', /line 13: .* is not a boolean/],
  ['s3cr3t', '[s3cr3t]', /line 17: users\[0\].user.token has a list or mapping/],
  ['s3cr3t', '|s3cr3t', /line 17: not valid YAML/],
  ['s3cr3t', '*s3cr3t', /not valid YAML .*alias/],
  ['s3cr3t', '&a [*a]', /not valid YAML .*alias/],
  ['token: s3cr3t', 'token: a\n    token: [s3cr3t]', /line 18: .*token has a list or mapping/],
  ['kind: Config', 'kind:\u00A0Config', /line 2: not valid YAML .*non-breaking space/],
  ['    token', '\ttoken', /line 17: not valid YAML or JSON \(tab as indent\)/],
])('refusal %#', async (from, to, message) => {
  expect(await refusal(load(sample.replace(from, to)))).toMatch(message);
});

test('refuses a file that is too large, too deep or full of aliases', async () => {
  expect(await refusal(load(sample + '#'.repeat(4 * 2 ** 20)))).toMatch(/is over 4 MiB/);
  expect(await refusal(load('- &a 1\n- *a\n'.repeat(1001)))).toMatch(/over 1000 aliases/);
  expect(await refusal(load('['.repeat(10_000)))).toMatch(/not valid YAML/);
});
