import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { configMaps, defineResource, deployments, events, leases } from '../src/index.js';
import { leaseRules } from '../src/leases/index.js';
import { installCrds, waitForCondition } from '../src/testing/index.js';
import { useCluster } from './support/cluster.js';
import { useBuiltPackage } from './support/package.js';
import { startProgram } from './support/programs.js';

const cluster = useCluster();
const project = useBuiltPackage();

const readSource = (path) => readFile(new URL(`../${path}`, import.meta.url), 'utf8');

/** The code of each `@example` in the source. */
async function readSnippets() {
  const files = await readdir(new URL('../src', import.meta.url), { recursive: true });
  const found = [];
  for (const file of files.filter((name) => name.endsWith('.ts'))) {
    const text = await readSource(`src/${file}`);
    const blocks = [...text.matchAll(/@example.*\n *\* ```ts\n([^]*?)\n *\* ```/g)];
    if (blocks.length !== text.split('@example').length - 1) {
      throw new Error(`an @example in ${file} lacks its ts block`);
    }
    found.push(...blocks.map(([, code]) => ({ file, code: code.replace(/^ *\* ?/gm, '') })));
  }
  return found;
}

const snippets = await readSnippets();

let compiled;
// One run of the compiler for all, since most of its time goes into the package's declarations.
beforeAll(async () => {
  for (const [index, { file, code }] of snippets.entries()) {
    await project.writeScript(`${index}-${file.replaceAll('/', '-')}`, code);
  }
  const page = await readSource('docs/library.md');
  for (const [index, [, code]] of [...page.matchAll(/^```ts\n(import [^]*?)^```/gm)].entries()) {
    await project.writeScript(
      `page-${index}.ts`,
      code.replace('./website.js', './website/website.js'),
    );
  }
  compiled = await project.compileExample('.');
});

test.each(['', '/kinds', '/leases', '/testing', '/drivers', '/expansion', '/growth'])(
  'stowage%s has an @example that compiles',
  (path) => {
    const imports = `from 'stowage${path}'`;
    expect(snippets.filter(({ code }) => code.includes(imports))).not.toEqual([]);
  },
);

test('the website operator keeps a Deployment, reports its rollout and cleans up', async () => {
  const { client, controlPlane } = cluster;
  const folder = join(compiled, 'website');
  const { websites } = await import(join(folder, 'website.js'));
  await installCrds(client, [websites.crd]);
  const rule = (group, resource, verbs) => ({ apiGroups: [group], resources: [resource], verbs });
  const { kubeconfig } = await controlPlane.createAccount({
    namespace: 'websites',
    name: 'websites',
    rules: leaseRules,
    clusterRules: [
      rule('example.com', 'websites', ['get', 'list', 'watch', 'patch']),
      rule('example.com', 'websites/status', ['patch']),
      rule('apps', 'deployments', ['get', 'list', 'watch', 'create', 'patch']),
      rule('', 'configmaps', ['get', 'create', 'patch', 'delete']),
      rule('', 'events', ['create', 'patch']),
    ],
  });
  const operator = startProgram(join(folder, 'operator.js'), [], {
    env: { KUBECONFIG: kubeconfig },
  });
  const blog = { namespace: 'default', name: 'blog' };
  const ready = (wanted) => waitForCondition(client, websites, blog, { type: 'Ready', ...wanted });
  const rollingOut = { status: 'False', reason: 'RollingOut' };

  await controlPlane.kubectl(['apply', '-f', join(folder, 'blog.json')]);
  const { uid, finalizers } = (await ready(rollingOut)).metadata;
  const entry = { namespace: 'kube-public', name: uid };
  expect(finalizers).toEqual(['example.com/directory']);
  expect(await client.get(configMaps, entry)).toMatchObject({ data: { name: 'blog' } });
  expect(await client.get(deployments, blog)).toMatchObject({
    metadata: { ownerReferences: [{ uid, controller: true }] },
    spec: { replicas: 1 },
  });

  // No pod runs here, so the test reports for the Deployment.
  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1 };
  await client.patch(deployments, blog, { status }, { subresource: 'status' });
  expect(await ready()).toMatchObject({ status: { readyReplicas: 1 } });
  await client.patch(websites, blog, { spec: { image: 'nginx:1.28' } });
  await ready(rollingOut);
  const { template } = (await client.get(deployments, blog)).spec;
  expect(template.spec.containers).toMatchObject([{ image: 'nginx:1.28' }]);

  await client.delete(websites, blog);
  await expect.poll(() => client.find(websites, blog)).toBeUndefined();
  expect(await client.find(configMaps, entry)).toBeUndefined();
  expect(await operator.stop()).toMatchObject({ code: 0 });
  expect(operator.logs().filter(({ level }) => level !== 'info')).toEqual([]);
});

const kind = { group: 'example.com', version: 'v1', kind: 'Greeting', plural: 'greetings' };
const greetings = defineResource({ ...kind, namespaced: true });
const clusterRules = [
  { apiGroups: ['example.com'], resources: ['greetings'], verbs: ['list', 'watch'] },
  { apiGroups: ['example.com'], resources: ['greetings/status'], verbs: ['patch'] },
  { apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch', 'create', 'patch'] },
  { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
];

test('the greeter compiles, greets, mends drift and hands over to a standby', async () => {
  const { client, controlPlane } = cluster;
  const folder = join(compiled, 'greeting');
  const read = async (name) => parse(await readFile(join(folder, name), 'utf8'));
  await cluster.installCrds(await read('crd.yaml'));
  const namespace = 'greeter';
  const account = { namespace, name: 'greeter', clusterRules, rules: leaseRules };
  const env = { KUBECONFIG: (await controlPlane.createAccount(account)).kubeconfig };
  const start = () => startProgram(join(folder, 'operator.js'), [], { env });
  const ada = { namespace: 'default', name: 'ada' };
  const text = async () => (await client.find(configMaps, ada))?.data.text;
  const conditions = async () => (await client.get(greetings, ada)).status?.conditions;
  const members = async () =>
    (await client.list(leases, { namespace, labelSelector: 'stowage.dev/member-of=greeter' }))
      .items;

  const leader = start();
  const { metadata } = await client.create(greetings, {
    ...(await read('ada.yaml')),
    metadata: ada,
  });
  await expect.poll(conditions).toMatchObject([{ type: 'Ready', status: 'True' }]);
  expect(await text()).toBe('Hello, Ada!');
  expect((await client.get(configMaps, ada)).metadata.ownerReferences).toMatchObject([
    { uid: metadata.uid },
  ]);
  const fieldSelector = 'reason=Greeted';
  await expect
    .poll(async () => (await client.list(events, { fieldSelector })).items)
    .toMatchObject([{ message: 'ConfigMap ada created', involvedObject: { uid: metadata.uid } }]);

  const standby = start();
  await client.patch(configMaps, ada, { data: { text: 'Go away' } });
  await expect.poll(text).toBe('Hello, Ada!');
  await expect.poll(members).toHaveLength(2);
  expect(standby.stderr).not.toContain('controller started');

  expect(await leader.stop()).toMatchObject({ code: 0 });
  await client.patch(greetings, ada, { spec: { name: 'Countess' } });
  await expect.poll(conditions).toMatchObject([{ observedGeneration: 2 }]);
  expect(await text()).toBe('Hello, Countess!');
  expect(await standby.stop()).toMatchObject({ code: 0 });
  expect(await members()).toEqual([]);
  expect([...leader.logs(), ...standby.logs()].filter(({ level }) => level !== 'info')).toEqual([]);
});

test.each([
  ['stowage', false],
  ['stowage/kinds', false],
  ['stowage/leases', false],
  ['stowage/testing', true],
])('importing %s loads gRPC: %s', async (name, expected) => {
  const script = await project.writeScript(
    'loaded.js',
    `import { createRequire } from 'node:module';
     await import(process.argv[2]);
     console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`,
  );
  const { code, stdout, stderr } = await startProgram(script, [name]).exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.includes('@grpc')).toBe(expected);
});

test('importing stowage loads no zod', async () => {
  const hook = `export function resolve(name, context, next) {
    if (name.startsWith('zod')) throw new Error('zod was imported');
    return next(name, context);
  }`;
  const script = await project.writeScript(
    'without-zod.js',
    `import { register } from 'node:module';
     register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
     await import(process.argv[2]);`,
  );
  expect(await startProgram(script, ['stowage']).exited).toMatchObject({ code: 0 });
  const { stderr } = await startProgram(script, ['stowage/kinds']).exited;
  expect(stderr).toContain('zod was imported');
});

test.each(['website.ts', 'operator.ts'])('docs/library.md shows %s as it is', async (file) => {
  expect(await readSource('docs/library.md')).toContain(
    await readSource(`examples/website/${file}`),
  );
});
