import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  background,
  kubeIsAtLeast,
  testRuntime,
  uniqueName,
} from '../../../test/support/cluster.js';
import { driverErrors } from '../../../test/support/driver-errors.js';
import {
  classVersion,
  needsClasses,
  needsRecovery,
  NEVER_MS,
  reaches,
  runPod,
  servedClasses,
  useExpansion,
} from '../../../test/support/expansion.js';
import { runStowage, startStowage } from '../../../test/support/programs.js';
import { startOnTerminal } from '../../../test/support/terminal.js';
import { Gi } from '../../../test/support/volumes.js';
import { keepOldField, keepOldRequests } from '../../../test/support/webhook.js';
import { RETRY_RESIZE } from '../../expansion/fields.js';
import { ModifyController } from '../../expansion/index.js';
import { expansionSecretRules } from '../../expansion/rbac.js';
import { claimOwnerKind } from '../../growth/owners/kind.js';
import { claimOwners } from '../../growth/owners/resources.js';
import { growthPolicyKind } from '../../growth/policy/policy.js';
import { growthPolicies } from '../../growth/resources.js';
import { StatefulSetSizer } from '../../growth/stateful-sets/sizer.js';
import { defineResource } from '../../kube/resource.js';
import {
  namespaces,
  persistentVolumeClaims,
  resourceQuotas,
  secrets,
  statefulSets,
} from '../../kube/resources.js';
import { minimalCrd } from '../../testing/minimal-crd.js';
import { runProgram } from '../../testing/run-program.js';
import { failWith, holdCalls } from '../../testing/csi-driver/script.js';

const { cluster, setUp } = useExpansion({ rules: expansionSecretRules });
const wordsOf = (namespace, line, kubeconfig = cluster.controlPlane.kubeconfig) => [
  'grow',
  ...line.split(' '),
  '-n',
  namespace,
  '--kubeconfig',
  kubeconfig,
];
const start = (namespace, line, kubeconfig) => startStowage(wordsOf(namespace, line, kubeconfig));
const grow = (namespace, line, kubeconfig) => start(namespace, line, kubeconfig).exited;
const ended = (code, text) => ({
  code,
  [code === 1 ? 'stderr' : 'stdout']: expect.stringContaining(text),
});
const requests = async (namespace) =>
  (await cluster.client.list(persistentVolumeClaims, { namespace })).items.map(
    ({ spec }) => spec.resources.requests.storage,
  );

const label = (claim, labels) =>
  cluster.client.patch(persistentVolumeClaims, claim, { metadata: { labels } });
const claimSizes = async (namespace) =>
  (await cluster.client.get(statefulSets, { namespace, name: 'db' })).metadata.annotations?.[
    'stowage.dev/claim-sizes'
  ];

function createSet(namespace, sizes) {
  const labels = { app: 'db' };
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return cluster.client.create(statefulSets, {
    metadata: { namespace, name: 'db', annotations: { 'stowage.dev/claim-sizes': sizes } },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
      volumeClaimTemplates: ['data', 'wal'].map((name) => ({ metadata: { name }, spec })),
    },
  });
}

async function createQuota(namespace, limit, used) {
  const metadata = { namespace, name: 'storage' };
  const hard = { 'requests.storage': limit };
  await cluster.client.create(resourceQuotas, { metadata, spec: { hard } });
  const status = { hard, used: { 'requests.storage': used } };
  await cluster.client.patch(resourceQuotas, metadata, { status }, { subresource: 'status' });
}

/** Someone who may do nothing but this with the claims of one namespace. */
async function createTenant(namespace, clusterRules = []) {
  const verbs = ['get', 'list', 'patch'];
  const rules = [{ apiGroups: [''], resources: ['persistentvolumeclaims'], verbs }];
  const name = uniqueName('tenant');
  const account = await cluster.controlPlane.createAccount({
    namespace,
    name,
    rules,
    clusterRules,
  });
  return { ...account, user: `system:serviceaccount:${namespace}:${name}` };
}

test('a claim that is being moved is refused', async () => {
  const { namespace } = await setUp();
  const metadata = { annotations: { 'stowage.dev/move': 'shrink' } };
  await cluster.client.patch(persistentVolumeClaims, { namespace, name: 'data' }, { metadata });
  expect(await grow(namespace, 'pvc/data 2Gi')).toMatchObject(ended(1, 'The VolumeMove shrink'));
});

test('a claim is checked, refused, and grows after a lower request where that is allowed', async () => {
  const { namespace, start: startResizer } = await setUp({ maxBytes: 4n * Gi });
  await startResizer();
  expect(await grow(namespace, 'pvc/dato 2Gi')).toMatchObject(ended(1, 'did you mean data?'));
  expect(await grow(namespace, 'pvc/data 5Mi')).toMatchObject(ended(1, 'cannot shrink'));
  expect(await grow(namespace, 'pvc/data 2Gi --dry-run')).toMatchObject(ended(0, '(dry run)'));
  expect(await requests(namespace)).toEqual(['1Gi']);
  expect(await grow(namespace, 'pvc/data 9Gi')).toMatchObject(ended(2, 'the backend refused'));
  if (!kubeIsAtLeast('1.32')) {
    expect(await grow(namespace, 'pvc/data 2Gi')).toMatchObject(ended(1, 'cannot be lowered'));
    return;
  }
  const { code, stdout } = await grow(namespace, 'pvc/data 2Gi -o json');
  expect([code, JSON.parse(stdout).claims]).toMatchObject([
    0,
    [{ phase: 'Done', message: 'has 2Gi' }],
  ]);
});

test('a warning of the API server is printed', async () => {
  const { namespace, claim } = await setUp();
  await keepOldRequests(cluster.client, claim);
  const { stderr } = await grow(namespace, 'pvc/data 2Gi');
  expect(stderr).toMatch(/^Warning: spec\/resources is kept$/m);
});

test('a wrong key points at the Secret, and the same command tries again at once', async () => {
  const { namespace, createClaim, driver, start: startResizer } = await setUp();
  const ref = { namespace: 'stowage', name: 'ceph-key' };
  await cluster.client.create(secrets, { metadata: ref, stringData: { userKey: 'wrong-key' } });
  const claim = await createClaim('shared', { csi: { controllerExpandSecretRef: ref } });
  const mend = driver.script('ControllerExpandVolume', failWith(...driverErrors.cephfsWrongKey));
  await startResizer();
  for (const calls of [[2], [2, 2]]) {
    expect(await grow(namespace, 'pvc/shared 2Gi')).toMatchObject(
      ended(2, 'Secret stowage/ceph-key'),
    );
    expect(claim.calls()).toEqual(calls);
  }
  mend();
  expect(await grow(namespace, 'pvc/shared 2Gi')).toMatchObject(ended(0, 'has 2Gi'));
  const { metadata } = await cluster.client.get(persistentVolumeClaims, claim);
  expect(metadata.annotations).not.toHaveProperty([RETRY_RESIZE]);
});

test('a webhook that keeps the old request is named, and nothing is claimed to be set', async () => {
  const { namespace, claim } = await setUp();
  await claim.request('3Gi');
  await keepOldRequests(cluster.client, claim);
  for (const size of ['5Gi', '2Gi']) {
    expect(await grow(namespace, `pvc/data ${size}`)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/admission webhook .* at 3Gi/),
    });
  }
});

test('the resize goes on after a timeout and after Ctrl-C', async () => {
  const { namespace, start: startResizer } = await setUp({ nodeExpansionRequired: true });
  expect(await grow(namespace, 'pvc/data 2Gi --timeout 200ms')).toMatchObject(ended(3, 'goes on'));
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toContain('only waits for a pod');
  expect(await program.stop('SIGINT')).toMatchObject(ended(130, 'the resize goes on'));
});

test('an error that is retried is shown, and waited out', async () => {
  const { namespace, script, start: startResizer } = await setUp();
  const mend = script(failWith('ResourceExhausted', 'the pool is full'));
  await startResizer({ retryStartMs: 10, retryMaxMs: 50 });
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toMatch(/is asked again: .*the pool is full/);
  mend();
  expect(await program.exited).toMatchObject(ended(0, 'has 2Gi'));
});

test('a volume that grows only offline waits for its pods', async () => {
  const { namespace, claim, script, start: startResizer } = await setUp();
  script(failWith('FailedPrecondition'));
  await runPod(cluster, claim, 'db-0');
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toContain('pods that use it to stop');
});

test('grow and explain both say that a driver whose lock is in use is failing', async () => {
  const { namespace, claim, script, start: startResizer } = await setUp();
  script(failWith('Internal', 'lock already in use'));
  await runPod(cluster, claim, 'db-0');
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toMatch(/the backend failed, .*lock already in use/);
  const env = { KUBECONFIG: cluster.controlPlane.kubeconfig };
  const { stdout } = await runStowage(['explain', 'pvc/data', '-n', namespace], { env });
  expect(stdout).toContain('BackendFailing');
});

test("a set's claims are checked together, and grow with no change to its pods", async () => {
  const { client } = cluster;
  const { namespace, createClaim, start: startResizer } = await setUp();
  for (const ordinal of [0, 1, 2]) await createClaim(`data-db-${ordinal}`);
  const metadata = { namespace, name: 'db' };
  await createSet(namespace, 'wal=5Gi');
  await createQuota(namespace, '7Gi', '4Gi');
  await startResizer();

  expect(await grow(namespace, 'sts/db data=3Gi')).toMatchObject(ended(1, 'need 4Gi more'));
  expect(await grow(namespace, 'pvc/data 9Gi --dry-run')).toMatchObject(ended(1, 'exceeded quota'));
  expect(await requests(namespace)).toEqual(['1Gi', '1Gi', '1Gi', '1Gi']);
  expect(await grow(namespace, 'sts/db data=2Gi')).toMatchObject(ended(0, 'data-db-1: has 2Gi'));
  expect(await requests(namespace)).toEqual(['1Gi', '2Gi', '2Gi', '1Gi']);
  expect((await client.get(statefulSets, metadata)).metadata).toMatchObject({
    generation: 1,
    annotations: { 'stowage.dev/claim-sizes': 'data=2Gi,wal=5Gi' },
  });
});

describe('a selector', () => {
  test('grows the smaller claims that match, after checking them together', async () => {
    const { namespace, createClaim, start: startResizer } = await setUp();
    for (const [name, size] of [
      ['a', '1Gi'],
      ['b', '1Gi'],
      ['c', '5Gi'],
      ['d', '1Gi'],
    ]) {
      await label(await createClaim(name, { size }), { app: 'db' });
    }
    await cluster.client.delete(persistentVolumeClaims, { namespace, name: 'd' });
    await createQuota(namespace, '12Gi', '9Gi');
    await startResizer();

    expect(await grow(namespace, '-l app=web 2Gi')).toMatchObject(
      ended(1, 'no claim in namespace'),
    );
    expect(await grow(namespace, '--selector= 2Gi')).toMatchObject(ended(1, 'selector is empty'));
    expect(await grow(namespace, '-l a -l app 2Gi')).toMatchObject(ended(1, 'Give one selector'));
    expect(await grow(namespace, '-l app=db 3Gi')).toMatchObject(ended(1, 'need 4Gi more'));
    expect(await requests(namespace)).toEqual(['1Gi', '1Gi', '5Gi', '1Gi', '1Gi']);
    const result = await grow(namespace, 'pvc -l app=db 2Gi');
    expect(result).toMatchObject(ended(0, 'already larger than 2Gi: pvc/c.'));
    expect(result.stdout).toContain('being deleted or not bound: pvc/d.');
    expect(await requests(namespace)).toEqual(['2Gi', '2Gi', '5Gi', '1Gi', '1Gi']);
  });

  test('many claims are followed by lists and told as a tally', async () => {
    const { namespace, createClaim, driver, start: startResizer } = await setUp();
    const count = 30;
    const names = Array.from({ length: count }, (_, index) => `c${1000 + index}`);
    const claims = await Promise.all(names.map((name) => createClaim(name)));
    await Promise.all(claims.map((claim) => label(claim, { app: 'db' })));
    const { kubeconfig, user } = await createTenant(namespace);
    const mend = driver.script('ControllerExpandVolume', failWith('Internal', 'the pool is busy'));
    await startResizer({ retryStartMs: 200, retryMaxMs: 200 });

    const program = start(namespace, '-l app=db 2Gi -o json', kubeconfig);
    await expect.poll(() => program.stderr).toMatch(/pvc\/c\d+: the backend failed.* is busy/);
    mend();
    const { code, stdout, stderr } = await program.exited;
    const report = JSON.parse(stdout);
    expect([code, report.edits.length, report.claims.length]).toEqual([0, count, count]);
    expect(stderr).toContain(`... and ${count - 10} more of the claims`);
    expect(stderr).toContain(`${count} claims: ${count} done`);
    expect(stderr.match(/is busy/g)).toHaveLength(1);
    expect(stderr.split('\n').length).toBeLessThan(25);
    const asked = (await cluster.controlPlane.requests()).filter(
      (it) => it.user === user && it.resource === 'persistentvolumeclaims',
    );
    const countOf = (verb) => asked.filter((it) => it.verb === verb).length;
    expect(countOf('patch')).toBe(2 * count);
    expect(countOf('get')).toBeLessThan(2 * count);
  });

  test('one claim that fails its dry run keeps all the others from being written', async () => {
    const { namespace, createClaim } = await setUp();
    const names = Array.from({ length: 10 }, (_, index) => `c${index}`);
    for (const name of names) await label(await createClaim(name, { size: '3Gi' }), { app: 'db' });
    await label(await createClaim('last'), { app: 'db' });
    await createQuota(namespace, '33Gi', '31Gi');
    // A tenant cannot list quotas, so only the API server notices.
    const { kubeconfig } = await createTenant(namespace);
    expect(await grow(namespace, '-l app=db 4Gi', kubeconfig)).toMatchObject({
      ...ended(1, 'exceeded quota'),
      stdout: '',
    });
    expect(await requests(namespace)).not.toContain('4Gi');
  });
});

describe('--attributes-class', () => {
  async function setUpClasses(context) {
    needsClasses(context);
    const base = await setUp({ modify: true });
    const { driver, namespace } = base;
    const createClass = async (tier, driverName = driver.name) => {
      const metadata = { name: `${namespace}-${tier}` };
      await cluster.client.create(servedClasses(), { metadata, driverName, parameters: { tier } });
      return metadata.name;
    };
    return {
      ...base,
      createClass,
      gold: await createClass('gold'),
      classes: async () =>
        (await cluster.client.list(persistentVolumeClaims, { namespace })).items.map(
          ({ spec }) => spec.volumeAttributesClassName,
        ),
      async startModifier(retryMs = NEVER_MS) {
        const { runtime, plugin } = await base.connect();
        const timing = { retryStartMs: retryMs, retryMaxMs: retryMs };
        const options = { plugins: [plugin], classVersion: classVersion(), ...timing };
        background(new ModifyController(runtime, options));
      },
    };
  }

  test('checks the class, and changes the claims of a set or a selector', async (context) => {
    const it = await setUpClasses(context);
    const { namespace, gold, classes } = it;
    for (const name of ['data-db-0', 'wal-db-0'])
      await label(await it.createClaim(name), { a: 'b' });
    await createSet(namespace, undefined);
    const foreign = await it.createClass('foreign', 'other.example.com');
    const change = (line, name) => grow(namespace, `${line} --attributes-class ${name}`);
    await Promise.all([it.start(), it.startModifier()]);

    expect(await change('pvc/data', `${gold}x`)).toMatchObject(ended(1, `did you mean ${gold}?`));
    expect(await change('-l a', foreign)).toMatchObject(ended(1, `belongs to ${it.driver.name}`));
    expect(await change('-l a --dry-run', gold)).toMatchObject(ended(0, `${gold} (dry run)`));
    expect(await classes()).toEqual([undefined, undefined, undefined]);
    expect(await change('sts/db', gold)).toMatchObject(ended(0, `wal-db-0: has the class ${gold}`));
    expect(await classes()).toEqual([undefined, gold, gold]);
    expect(await claimSizes(namespace)).toBeUndefined();

    const silver = await it.createClass('silver');
    const { code, stdout } = await change('-l a 2Gi -o json', silver);
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      {
        edits: ['data-db-0', 'wal-db-0'].map(
          (name) => `pvc/${name}: request set to 2Gi, class set to ${silver}`,
        ),
        claims: Array(2).fill({ phase: 'Done', size: '2Gi', attributesClass: silver }),
      },
    ]);
  });

  test('shows a refusal, a retry and the work, and ends as a resize does', async (context) => {
    const { namespace, gold, driver, createClass, startModifier } = await setUpClasses(context);
    const line = `pvc/data --attributes-class ${gold}`;
    const { kubeconfig } = await createTenant(namespace);
    expect(await grow(namespace, `${line} --timeout 200ms`, kubeconfig)).toMatchObject({
      ...ended(3, 'the change goes on'),
      stderr: expect.stringContaining('You may not read VolumeAttributesClasses'),
    });
    let mend = driver.script('ControllerModifyVolume', failWith('InvalidArgument', 'no such tier'));
    await startModifier(100);
    expect(await grow(namespace, line)).toMatchObject(ended(2, 'no such tier'));
    mend();

    mend = driver.script('ControllerModifyVolume', failWith('Internal', 'the array is busy'));
    const silver = await createClass('silver');
    const program = start(namespace, `pvc/data --attributes-class ${silver}`);
    await expect.poll(() => program.stdout).toContain('the array is busy');
    mend();
    expect(await program.exited).toMatchObject(ended(0, `has the class ${silver}`));

    const gate = holdCalls();
    driver.script('ControllerModifyVolume', gate.handler);
    const held = start(namespace, line);
    await expect.poll(() => held.stdout).toContain('the backend is making the change');
    gate.release();
    expect(await held.exited).toMatchObject({ code: 0 });
  });

  test('a cluster without the kind is told what it needs', async ({ skip }) => {
    skip(kubeIsAtLeast('1.31'), 'this control plane serves VolumeAttributesClasses');
    const { namespace } = await setUp();
    expect(await grow(namespace, 'pvc/data --attributes-class fast')).toMatchObject(
      ended(1, 'this cluster has no VolumeAttributesClasses'),
    );
  });

  test('a class that the API server does not keep is an error', async (context) => {
    const { namespace, gold, claim } = await setUpClasses(context);
    const field = 'spec/volumeAttributesClassName';
    await keepOldField(cluster.client, persistentVolumeClaims, claim, field, gold);
    expect(await grow(namespace, `pvc/data 2Gi --attributes-class ${gold}`)).toMatchObject(
      ended(1, `did not keep the class ${gold}`),
    );
    expect(await requests(namespace)).toEqual(['1Gi']);
  });
});

describe('a mistaken annotation on a StatefulSet', () => {
  async function setUpMistake() {
    const base = await setUp();
    const claims = [await base.createClaim('data-db-0'), await base.createClaim('data-db-1')];
    await createSet(base.namespace, 'data=2Ti');
    background(new StatefulSetSizer(testRuntime(cluster.client.connection)));
    await expect.poll(() => requests(base.namespace)).toEqual(['1Gi', '2Ti', '2Ti']);
    return { ...base, claims };
  }

  test('is named when one claim is corrected, and one command undoes it', async () => {
    const { namespace, claims, start: startResizer } = await setUpMistake();
    await label(claims[0], { app: 'db' });
    for (const line of ['pvc/data-db-0 200Gi', '-l app=db 200Gi']) {
      expect(await grow(namespace, line)).toMatchObject(
        ended(1, `run: stowage grow sts/db data=200Gi -n ${namespace} --kubeconfig`),
      );
    }
    const program = start(namespace, 'sts/db data=200Gi');
    await expect.poll(() => program.stdout).toContain('waits for a resizer');
    await startResizer();
    const { code, stdout, stderr } = await program.exited;
    expect([code, await claimSizes(namespace)]).toEqual([0, 'data=200Gi']);
    if (!kubeIsAtLeast('1.32')) {
      expect(stderr).toMatch(/2Ti stays on pvc\/data-db-0, pvc\/data-db-1, .* cannot be lowered/);
      return;
    }
    expect(stdout).toContain('pvc/data-db-1: request lowered from 2Ti to 200Gi');
    expect(await requests(namespace)).toEqual(['1Gi', '200Gi', '200Gi']);
    expect(claims.map((claim) => claim.calls())).toEqual([[200], [200]]);
  });

  test('leaves alone, and names, a request that it did not cause', async (context) => {
    needsRecovery(context);
    const { namespace, claims } = await setUpMistake();
    await claims[1].request('300Gi');
    expect(await grow(namespace, 'sts/db data=200Gi --timeout 1ms')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('on the way to more than 200Gi: pvc/data-db-1.'),
    });
    expect(await requests(namespace)).toEqual(['1Gi', '200Gi', '300Gi']);
  });

  test('says which requests cannot be withdrawn', async () => {
    const { namespace } = await setUpMistake();
    const { stderr } = await grow(namespace, 'sts/db data=1Gi');
    expect(stderr).toMatch(/2Ti stays on .* above 1Gi, run: stowage grow pvc\/data-db-0 SIZE/);
    expect(await claimSizes(namespace)).toBe('data=1Gi');
  });

  test('says when the backend is at work, and is mended even when that has ended', async () => {
    const { namespace, claims, driver, start: startResizer } = await setUpMistake();
    const gate = holdCalls();
    driver.script('ControllerExpandVolume', gate.handler);
    await startResizer();
    await reaches(claims[0], { stage: 'ControllerResizeInProgress' });
    const { stderr } = await grow(namespace, 'sts/db data=200Gi --dry-run');
    expect(stderr).toContain('already been asked for more than 200Gi for pvc/data-db-0');
    gate.release();
    for (const claim of claims) await reaches(claim, { capacity: '2Ti' });
    expect(await grow(namespace, 'sts/db data=200Gi')).toMatchObject(ended(0, 'already larger'));
    expect(await claimSizes(namespace)).toBe('data=200Gi');
  });
});

describe('a GrowthPolicy', () => {
  beforeAll(() => cluster.installCrds(growthPolicyKind.crd));

  async function createPolicy(namespace, spec, status = undefined) {
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
    const { metadata } = await cluster.client.create(growthPolicies, {
      metadata: { name: uniqueName('policy') },
      spec: { namespaceSelector, ...spec },
    });
    onTestFinished(() => cluster.client.delete(growthPolicies, metadata));
    const options = { subresource: 'status' };
    if (status) await cluster.client.patch(growthPolicies, metadata, { status }, options);
    return metadata.name;
  }

  test('has a user at a terminal asked before its limit is passed', async () => {
    const { namespace, start: startResizer } = await setUp();
    const policy = await createPolicy(namespace, { limit: '100Gi' });
    await startResizer();
    const typed = async (line, keys) => {
      const terminal = startOnTerminal(wordsOf(namespace, line));
      if (keys) {
        await expect.poll(terminal.screen).toContain('Grow anyway? [y/N]');
        terminal.type(keys);
      }
      const code = await terminal.exited;
      return { code, screen: terminal.screen(), request: (await requests(namespace))[0] };
    };
    const warned = expect.stringContaining(
      `above the limit of 100Gi that the GrowthPolicy ${policy}`,
    );
    const [ENTER, CTRL_C, CTRL_D] = ['\r', '\x03', '\x04'];
    for (const [keys, code] of [
      [ENTER, 1],
      [CTRL_D, 1],
      [CTRL_C, 130],
    ]) {
      expect(await typed('pvc/data 2Ti', keys)).toEqual({ code, screen: warned, request: '1Gi' });
    }
    expect(await typed('pvc/data 2Ti --dry-run')).toEqual({
      code: 0,
      screen: warned,
      request: '1Gi',
    });
    expect(await typed('pvc/data 100Gi')).toMatchObject({ code: 0, request: '100Gi' });
    expect(await typed('pvc/data 2Ti', `y${ENTER}`)).toMatchObject({ code: 0, request: '2Ti' });
    expect(await typed('pvc/data 3Ti --yes')).toEqual({ code: 0, screen: warned, request: '3Ti' });
  });

  test('is warned of elsewhere, as are ceilings, totals and groups', async () => {
    const { namespace, claim, start: startResizer } = await setUp();
    await label(claim, { app: 'db' });
    const labels = { team: namespace };
    await cluster.client.patch(namespaces, { name: namespace }, { metadata: { labels } });
    const selector = { matchLabels: { app: 'db' } };
    const own = await createPolicy(namespace, { selector, limit: '100Gi', groupBy: 'app' });
    await createPolicy(namespace, { limit: '2Gi' });
    const caps = { ceiling: true, limit: '50Gi', totalLimit: '1Ti' };
    const namespaceSelector = { matchLabels: labels };
    const ceiling = await createPolicy(
      namespace,
      { ...caps, namespaceSelector },
      { requested: '900Gi' },
    );
    await startResizer();

    const { code, stdout, stderr } = await grow(namespace, 'pvc/data 200Gi -o json');
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      {
        warnings: [
          expect.stringContaining(`limit of 100Gi that the GrowthPolicy ${own}`),
          expect.stringContaining(`limit of 50Gi that the GrowthPolicy ${ceiling}`),
          expect.stringContaining('1.07Ti in all, which is above its totalLimit of 1Ti'),
        ],
        notes: [expect.stringContaining('the peers of pvc/data will follow')],
      },
    ]);
    expect(stderr).toMatch(/^Warning: 200Gi is above the limit/);

    const blind = await createTenant(namespace);
    expect(await grow(namespace, 'pvc/data 300Gi', blind.kubeconfig)).toMatchObject({
      code: 0,
      stderr: '',
    });
    const rule = { apiGroups: ['stowage.dev'], resources: ['growthpolicies'], verbs: ['list'] };
    const reader = await createTenant(namespace, [rule]);
    const partial = await grow(namespace, 'pvc/data 400Gi', reader.kubeconfig);
    expect(partial).toMatchObject({ code: 0, stderr: expect.stringContaining(own) });
  });
});

describe('a claim that an operator owns', () => {
  const kindOf = (group, version, kind, plural) =>
    defineResource({ group, version, kind, plural, namespaced: true });
  const pools = kindOf('kafka.strimzi.io', 'v1beta2', 'KafkaNodePool', 'kafkanodepools');
  const clusters = kindOf('postgresql.cnpg.io', 'v1', 'Cluster', 'clusters');
  const stores = kindOf('example.com', 'v1', 'Store', 'stores');
  beforeAll(() =>
    cluster.installCrds(
      claimOwnerKind.crd,
      ...[pools, clusters, stores].map((it) => minimalCrd(it)),
    ),
  );

  /** Claims with these labels, in a namespace whose first claim is gone. */
  async function setUpOwned(names, labels) {
    const base = await setUp();
    await base.claim.remove();
    const claims = await Promise.all(names.map((name) => base.createClaim(name)));
    await Promise.all([base.start(), ...claims.map((claim) => label(claim, labels))]);
    return { ...base, claims };
  }

  /** Two brokers, and the claim of a third that has gone. */
  async function setUpKafka() {
    const base = await setUpOwned(
      [0, 1, 2].map((id) => `data-0-shop-brokers-${id}`),
      {
        'strimzi.io/kind': 'Kafka',
        'strimzi.io/cluster': 'shop',
        'strimzi.io/pool-name': 'brokers',
      },
    );
    const metadata = { namespace: base.namespace, name: 'brokers' };
    const storage = {
      type: 'jbod',
      volumes: [
        { id: 1, size: '1Gi' },
        { id: 0, size: '1Gi' },
      ],
    };
    await cluster.client.create(pools, {
      metadata,
      spec: { storage },
      status: { nodeIds: [0, 1] },
    });
    const sizes = async () =>
      (await cluster.client.get(pools, metadata)).spec.storage.volumes.map(({ size }) => size);
    return { ...base, sizes };
  }

  test('is refused if the operator would break, with a command that lifts the refusal', async () => {
    const { namespace, sizes } = await setUpKafka();
    const cure = 'set spec.storage.volumes[id=0].size of the KafkaNodePool brokers to 2Gi';
    const { kubeconfig } = await createTenant(namespace);
    const line = 'pvc/data-0-shop-brokers-0 2Gi';
    expect(await grow(namespace, '-l strimzi.io/cluster 2Gi', kubeconfig)).toMatchObject(
      ended(1, cure),
    );
    const refused = await grow(namespace, line);
    expect(refused).toMatchObject(ended(1, cure));
    expect(await requests(namespace)).toEqual(['1Gi', '1Gi', '1Gi']);

    const [, command] = /or run: kubectl (.*)/.exec(refused.stderr);
    const words = await runProgram('sh', ['-c', `printf '%s\\n' ${command}`]);
    const ran = await cluster.controlPlane.kubectl(words.stdout.trim().split('\n'));
    expect([ran.stderr, await sizes()]).toEqual(['', ['1Gi', '2Gi']]);
    expect(await grow(namespace, line)).toMatchObject({ ...ended(0, 'has 2Gi'), stderr: '' });
  });

  test("is not taken for a claim of another Kafka's pool of the same name", async () => {
    const { namespace, sizes } = await setUpKafka();
    const metadata = { labels: { 'strimzi.io/cluster': 'other' } };
    await cluster.client.patch(pools, { namespace, name: 'brokers' }, { metadata });
    expect(await grow(namespace, 'pvc/data-0-shop-brokers-0 2Gi --update-owner')).toMatchObject(
      ended(1, 'has another strimzi.io/cluster'),
    );
    expect(await sizes()).toEqual(['1Gi', '1Gi']);
  });

  test('keeps its class unless the user insists', async () => {
    const { namespace } = await setUpKafka();
    const line = '-l strimzi.io/cluster --attributes-class gold';
    expect(await grow(namespace, line)).toMatchObject(ended(1, 'all the same, add --yes'));
    const { stderr } = await grow(namespace, `${line} --yes`);
    expect(stderr).toContain('VolumeAttributesClass');
  });

  test('a tenant is told what could not be checked', async () => {
    const { namespace } = await setUpOwned(['a'], { store: 'unknown' });
    const { stdout } = await grow(
      namespace,
      'pvc/a 2Gi --dry-run',
      (await createTenant(namespace)).kubeconfig,
    );
    expect(stdout).toMatch(/may not list ClaimOwners[^]*Not all limits were checked/);
  });

  test('--update-owner then raises only the owner, and follows all its claims', async () => {
    const { namespace, claims, sizes } = await setUpKafka();
    await Promise.all([claims[1].request('3Gi'), claims[2].request('9Gi')]);
    await createQuota(namespace, '18Gi', '13Gi');
    const line = (size) => `pvc/${claims[0].name} ${size} --update-owner`;
    expect(await grow(namespace, line('2Gi'))).toMatchObject(ended(1, 'ask for at least 3Gi'));
    expect(await grow(namespace, line('5Gi'))).toMatchObject(ended(1, 'need 6Gi more'));
    const rule = { apiGroups: [pools.group], resources: [pools.plural], verbs: ['get'] };
    const reader = await createTenant(namespace, [rule]);
    expect(await grow(namespace, line('4Gi'), reader.kubeconfig)).toMatchObject(
      ended(1, 'You may not patch kafkanodepools.kafka.strimzi.io'),
    );
    expect(await grow(namespace, `${line('4Gi')} --dry-run`)).toMatchObject(
      ended(0, 'kafkanodepool/brokers: spec.storage.volumes[id=0].size set to 4Gi (dry run)'),
    );
    expect(await sizes()).toEqual(['1Gi', '1Gi']);

    const program = start(namespace, line('4Gi'));
    await expect.poll(() => program.stdout).toContain('brokers-1: waits for Strimzi to raise');
    expect([await sizes(), await requests(namespace)]).toEqual([
      ['1Gi', '4Gi'],
      ['1Gi', '3Gi', '9Gi'],
    ]);
    // This is the operator's part.
    for (const claim of claims.slice(0, 2)) await claim.request('4Gi');
    expect(await program.exited).toMatchObject(ended(0, 'brokers-1: has 4Gi'));
  });

  test('grows if that is safe, and --update-owner then raises its peers and the owner', async () => {
    const labels = { 'cnpg.io/cluster': 'pg', 'cnpg.io/pvcRole': 'PG_DATA' };
    const { namespace, createClaim } = await setUpOwned(['pg-1', 'pg-2'], labels);
    await label(await createClaim('pg-3-wal'), { ...labels, 'cnpg.io/pvcRole': 'PG_WAL' });
    const metadata = { namespace, name: 'pg' };
    expect(await grow(namespace, 'pvc/pg-1 3Gi --update-owner')).toMatchObject(
      ended(1, 'no such Cluster'),
    );
    await cluster.client.create(clusters, { metadata, spec: { storage: { size: '1Gi' } } });

    expect(await grow(namespace, 'pvc/pg-1 2Gi')).toMatchObject(
      ended(0, 'also set spec.storage.size of the Cluster pg to 2Gi'),
    );
    expect(await requests(namespace)).toEqual(['2Gi', '1Gi', '1Gi']);
    const { code, stdout } = await grow(namespace, 'pvc/pg-1 3Gi --update-owner -o json');
    expect([code, JSON.parse(stdout).edits]).toEqual([
      0,
      [
        'pvc/pg-1: request set to 3Gi',
        'pvc/pg-2: request set to 3Gi',
        'cluster/pg: spec.storage.size set to 3Gi',
      ],
    ]);
    expect(await requests(namespace)).toEqual(['3Gi', '3Gi', '1Gi']);
    expect((await cluster.client.get(clusters, metadata)).spec.storage.size).toBe('3Gi');
  });

  test('says why the owner of a Prometheus stays as it is', async () => {
    const { namespace } = await setUpOwned(['db-0', 'db-1'], {
      'app.kubernetes.io/managed-by': 'prometheus-operator',
      'app.kubernetes.io/name': 'prometheus',
      'app.kubernetes.io/instance': 'main',
    });
    const { code, stdout } = await grow(namespace, 'pvc/db-0 2Gi --update-owner');
    expect([code, await requests(namespace)]).toEqual([0, ['2Gi', '2Gi']]);
    expect(stdout).toMatch(/Leave spec\S+ of the Prometheus main as it is, .* restart the pods/);
  });

  test('a ClaimOwner counts too, and its StatefulSet is not annotated', async () => {
    const { namespace } = await setUpOwned(['data-db-0', 'data-db-1', 'data-db-2'], {
      store: 'db',
    });
    await createSet(namespace, undefined);
    const { group, kind, plural } = stores;
    await cluster.client.create(claimOwners, {
      metadata: { name: 'store' },
      spec: {
        resource: { group, kind, plural, versions: ['v1'] },
        nameLabel: 'store',
        writes: 'Owner',
        volumes: [{ sizeFields: ['spec.size'], growsItselfIf: ['spec.autoGrow'] }],
      },
    });
    const metadata = { namespace, name: 'db' };
    await cluster.client.create(stores, { metadata, spec: { size: '1Gi', autoGrow: true } });

    expect(await grow(namespace, 'sts/db data=2Gi')).toMatchObject(
      ended(1, 'spec.size of the Store db'),
    );
    expect(await grow(namespace, 'pvc/data-db-2 2Gi --update-owner')).toMatchObject(
      ended(1, 'has no replica that uses pvc/data-db-2'),
    );
    const { code, stdout } = await grow(
      namespace,
      'sts/db data=2Gi --update-owner --timeout 1s -o json',
    );
    expect([code, JSON.parse(stdout)]).toMatchObject([
      3,
      {
        edits: ['store/db: spec.size set to 2Gi'],
        warnings: [expect.stringContaining('by itself, because spec.autoGrow is true')],
        claims: [{ name: 'data-db-0' }, { name: 'data-db-1' }],
      },
    ]);
    expect([await claimSizes(namespace), await requests(namespace)]).toEqual([
      undefined,
      ['1Gi', '1Gi', '1Gi'],
    ]);
  });
});
