import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { background, eventually, kubeIsAtLeast } from '../../test/support/cluster.js';
import { testRuntime, useCluster } from '../../test/support/cluster.js';
import { objectsIn } from '../../test/support/chart.js';
import { programPath, runStowage, startStowage } from '../../test/support/programs.js';
import { MOVE } from '../claims/moving.js';
import { driversClusterRules } from '../drivers/rbac.js';
import { admissionPolicies } from '../kube/admission.js';
import { Client } from '../kube/client.js';
import { renderGrant } from '../kube/rbac.js';
import { daemonSets, events, leases, namespaces, statefulSets } from '../kube/resources.js';
import { persistentVolumeClaims, persistentVolumes, pods } from '../kube/resources.js';
import { writeAccess } from '../testing/control-plane/access.js';
import { runProgram } from '../testing/run-program.js';
import { RELEASED_BY } from './act.js';
import { MOVES_LEASE } from './election.js';
import { moveGauges } from './gauges.js';
import { isHoldRefusal } from './hold-policy.js';
import { HAS_HOLDS, HOLD_POLICY, HOLD_PREFIX } from './hold.js';
import { LIMIT_POLICY } from './limit-policy.js';
import { orphanController } from './orphans/controller.js';
import { volumeMoves } from './resources.js';

// The controller manager checks the policies' types, binds claims and aggregates roles.
const cluster = useCluster({ controllerManager: kubeIsAtLeast('1.30') });

const claimSpec = {
  accessModes: ['ReadWriteOnce'],
  storageClassName: '',
  resources: { requests: { storage: '1Gi' } },
};
const containers = [{ name: 'app', image: 'app' }];
const claim = (name, metadata = {}) => [
  persistentVolumeClaims,
  { metadata: { namespace: 'shop', name, ...metadata }, spec: claimSpec },
];
const podWith = (volumes, metadata = {}) => [
  pods,
  { metadata: { namespace: 'shop', name: 'app', ...metadata }, spec: { containers, volumes } },
];
const volumesOf = (...names) =>
  names.map((claimName, at) => ({ name: `v${at}`, persistentVolumeClaim: { claimName } }));
const pod = (claimName, metadata = {}) => podWith(volumesOf(claimName), metadata);

async function outputOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stderr).toBe(0);
  return stdout;
}

const kubectl = (line, input = undefined) =>
  outputOf(cluster.controlPlane.kubectl(line.split(' '), { input }));

/** Resolves to `admitted`, or to the policy that refuses, or else to the error. */
const verdictOf = (request) =>
  request.then(
    () => 'admitted',
    ({ message }) => {
      if (isHoldRefusal(message)) return 'held';
      return message.includes(LIMIT_POLICY) ? 'limited' : message;
    },
  );
const tryCreate = (client, [resource, object]) =>
  verdictOf(client.create(resource, object, { dryRun: true }));

const hold = (name, uid, claimNames) =>
  cluster.client.patch(
    namespaces,
    { name },
    {
      metadata: {
        labels: { [HAS_HOLDS]: 'true' },
        annotations: { [HOLD_PREFIX + uid]: claimNames },
      },
    },
  );

async function createBoundClaim(namespace, name, annotations = {}) {
  const { client } = cluster;
  const volumeName = `${namespace}-${name}`;
  await client.create(persistentVolumes, {
    metadata: { name: volumeName },
    spec: {
      accessModes: claimSpec.accessModes,
      capacity: claimSpec.resources.requests,
      csi: { driver: 'disk.test', volumeHandle: volumeName },
      claimRef: { namespace, name },
    },
  });
  await eventually(
    async () =>
      (await client.get(persistentVolumes, { name: volumeName })).status.phase === 'Available',
  );
  const metadata = { namespace, name, annotations };
  await client.create(persistentVolumeClaims, { metadata, spec: { ...claimSpec, volumeName } });
}

test.skipIf(kubeIsAtLeast('1.30'))('`stowage run` refuses moves on an older cluster', async () => {
  const flags = ['--controllers=moves', '--mover-image=m'];
  const { kubeconfig } = cluster.controlPlane;
  const { code, stderr } = await runStowage(['run', `--kubeconfig=${kubeconfig}`, ...flags]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('upgrade to Kubernetes 1.30')]);
});

// The tests are one cluster's history, which ends with an uninstall and a new installation.
describe.runIf(kubeIsAtLeast('1.30'))('an installation with moves', () => {
  let manifests, removable, account, operator, user;

  beforeAll(async () => {
    const { controlPlane, client } = cluster;
    const install = [programPath('stowage'), 'install', '--image=stowage:1', '--controllers=moves'];
    const print = (...flags) => outputOf(runProgram(process.execPath, [...install, ...flags]));
    [manifests, removable] = await Promise.all([print(), print('--removable')]);
    await kubectl('apply -f -', manifests);
    const { server, ca } = controlPlane.connection;
    const token = (await kubectl('create token stowage -n stowage')).trim();
    const path = join(controlPlane.directory, 'installed.kubeconfig');
    account = await writeAccess(path, { server, ca, namespace: 'stowage', user: { token } });
    operator = new Client(account.connection);
    const { connection } = await controlPlane.createAccount({ namespace: 'shop', name: 'user' });
    user = new Client(connection);
    await kubectl('create rolebinding edit -n shop --clusterrole=edit --serviceaccount=shop:user');
    await cluster.createNamespace('other');
    await client.create(namespaces, {
      metadata: { name: 'bare', labels: { [HAS_HOLDS]: 'true' } },
    });
    for (const namespace of ['shop', 'other', 'bare']) {
      await eventually(
        async () => (await tryCreate(client, pod('free', { namespace }))) === 'admitted',
      );
    }
    await hold('shop', 'first', 'data,data-new');
    await hold('shop', 'second', 'logs');
  });
  afterAll(() => [operator, user].forEach((client) => client?.close()));

  async function expectHolds() {
    const { client: admin } = cluster;
    await expect.poll(() => tryCreate(user, claim('logs'))).toBe('held');
    const ofMove = { annotations: { [MOVE]: 'move' } };
    const generated = { name: undefined, generateName: 'data-' };
    const many = Array.from({ length: 200 }, (_, at) => `data-${at}`);
    const cases = [
      ['the claim', user, claim('data'), 'held'],
      ['the copy’s claim', user, claim('data-new'), 'held'],
      ['its pod', user, pod('data'), 'held'],
      ['its pod, with generateName', user, pod('data', generated), 'held'],
      ['its pod, among many volumes', user, podWith(volumesOf(...many, 'logs')), 'held'],
      ['a user’s annotated claim', user, claim('data', ofMove), 'held'],
      ['a user’s annotated pod', user, pod('data', ofMove), 'held'],
      ['an administrator’s claim', admin, claim('data'), 'held'],
      ['an administrator’s pod', admin, pod('data'), 'held'],
      ['an administrator’s annotated claim', admin, claim('data', ofMove), 'admitted'],
      ['an administrator’s annotated pod', admin, pod('data', ofMove), 'admitted'],
      ['a claim with a part of the name', user, claim('dat'), 'admitted'],
      ['a claim with generateName', user, claim('', generated), 'admitted'],
      ['a pod with the claim’s name', user, pod('free', { name: 'data' }), 'admitted'],
      [
        'a pod without volumes',
        user,
        [pods, { ...podWith()[1], spec: { containers, automountServiceAccountToken: false } }],
        'admitted',
      ],
      ['a pod without claims', user, podWith([{ name: 'data', emptyDir: {} }]), 'admitted'],
      ['a pod with generateName', user, pod('free', generated), 'admitted'],
      ['a pod with many volumes', user, podWith(volumesOf(...many)), 'admitted'],
      ...['other', 'bare'].flatMap((namespace) => [
        [`a claim in ${namespace}`, admin, claim('data', { namespace }), 'admitted'],
        [`a pod in ${namespace}`, admin, pod('data', { namespace }), 'admitted'],
      ]),
    ];
    const verdicts = cases.map(async ([name, who, what]) => [name, await tryCreate(who, what)]);
    expect(await Promise.all(verdicts)).toEqual(cases.map((it) => [it[0], it[3]]));
  }

  test.for([HOLD_POLICY, LIMIT_POLICY])('%s has no type-check warnings', async (name) => {
    const statusOf = async () => (await cluster.client.get(admissionPolicies, { name })).status;
    await expect.poll(statusOf).toEqual({ observedGeneration: 1, typeChecking: {} });
  });

  test('holds the claims and their pods, and nothing else', expectHolds);

  test('lets Stowage change only holds and one annotation, unless it runs drivers', async () => {
    const labels = { app: 'db' };
    const spec = {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    };
    const db = { namespace: 'other', name: 'db' };
    await cluster.client.create(statefulSets, { metadata: db, spec: { ...spec, replicas: 0 } });
    await cluster.client.create(daemonSets, { metadata: db, spec });
    const tryPatch = (resource, patch, client = operator) => {
      const ref = resource === namespaces ? { name: 'shop' } : db;
      return verdictOf(client.patch(resource, ref, patch, { dryRun: true }));
    };
    const level = { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } } };
    const image = { spec: { template: { spec: { containers: [{ name: 'app', image: 'new' }] } } } };
    const annotate = (key, value = 'a') => ({ metadata: { annotations: { [key]: value } } });
    const cases = [
      [namespaces, annotate(`${HOLD_PREFIX}third`), 'admitted'],
      [namespaces, annotate(`${HOLD_PREFIX}first`, null), 'admitted'],
      [namespaces, { metadata: { labels: { [HAS_HOLDS]: null } } }, 'admitted'],
      [namespaces, level, 'limited'],
      [namespaces, annotate('openshift.io/sa.scc.uid-range'), 'limited'],
      [namespaces, { metadata: { finalizers: ['example.com/a'] } }, 'limited'],
      [statefulSets, annotate(RELEASED_BY), 'admitted'],
      [daemonSets, annotate(RELEASED_BY), 'admitted'],
      [statefulSets, annotate('stowage.dev/claim-sizes'), 'limited'],
      [statefulSets, { spec: { replicas: 1 } }, 'limited'],
      [daemonSets, image, 'limited'],
    ];
    const verdicts = cases.map(async ([kind, patch]) => [kind, patch, await tryPatch(kind, patch)]);
    expect(await Promise.all(verdicts)).toEqual(cases);
    expect(await tryPatch(namespaces, level, cluster.client)).toBe('admitted');

    const items = renderGrant({
      account: { namespace: 'stowage', name: 'stowage' },
      rules: driversClusterRules,
      role: { name: 'stowage-drivers' },
    });
    const rights = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    await kubectl('apply -f -', rights);
    await expect.poll(() => tryPatch(namespaces, level)).toBe('admitted');
    expect(await tryPatch(daemonSets, image)).toBe('admitted');
    await kubectl('delete -f -', rights);
  });

  test('lets users write moves once the role is aggregated, but never their status', async () => {
    const move = { metadata: { namespace: 'shop', name: 'move' }, spec: { claimName: 'data' } };
    expect(await tryCreate(user, [volumeMoves, move])).toContain('forbidden');
    await kubectl(
      'label clusterrole stowage-move-editor rbac.authorization.k8s.io/aggregate-to-edit=true',
    );
    await expect.poll(() => tryCreate(user, [volumeMoves, move])).toBe('admitted');
    const forged = user.patch(volumeMoves, move.metadata, {}, { subresource: 'status' });
    expect(await verdictOf(forged)).toContain('cannot patch resource "volumemoves/status"');
  });

  test('reports moves and holds without leading', async () => {
    const { client } = cluster;
    const namespace = await cluster.createNamespace();
    const conditions = (type) => [
      {
        type,
        status: 'True',
        reason: 'A',
        message: '',
        lastTransitionTime: '2020-01-01T00:00:00Z',
      },
    ];
    const heldAt = new Date(Date.now() - 3_600_000).toISOString();
    const statuses = {
      unseen: undefined,
      held: { phase: 'Evicting', heldAt, conditions: conditions('Stalled') },
      failed: { phase: 'Failed', heldAt: '2020-01-01T00:00:00Z', conditions: conditions('Failed') },
      abandoned: { phase: 'Failed' },
      refused: { phase: 'Refused', conditions: conditions('Failed') },
      'not-back': {
        phase: 'Keeping',
        rollbackFailure: { reason: 'A', message: '', generation: 1 },
      },
    };
    for (const [name, status] of Object.entries(statuses)) {
      const spec = { claimName: name, rollback: name === 'not-back' };
      const { metadata } = await client.create(volumeMoves, {
        metadata: { namespace, name },
        spec,
      });
      if (status) await client.patch(volumeMoves, metadata, { status }, { subresource: 'status' });
      if (name === 'held') await hold(namespace, metadata.uid, name);
    }
    const runtime = testRuntime(account.connection);
    background(moveGauges(runtime));
    const series = async () => (await runtime.metrics.render()).match(/^stowage_move.* [1-9].*/gm);
    await expect
      .poll(series)
      .toEqual([
        'stowage_moves{phase="None"} 1',
        'stowage_moves{phase="Evicting"} 1',
        'stowage_moves{phase="Keeping"} 1',
        'stowage_moves{phase="Refused"} 1',
        'stowage_moves{phase="Failed"} 2',
        'stowage_moves_stalled 1',
        'stowage_moves_failed 2',
        'stowage_move_holds 3',
        'stowage_move_orphaned_holds 2',
        expect.stringMatching(/^stowage_move_oldest_hold_seconds 36\d\d\b/),
      ]);
    await kubectl(`delete volumemoves --all -n ${namespace}`);
  });

  test.for([
    [['--controllers=moves'], 'give --mover-image'],
    [['--mover-image=m'], 'add it to --controllers'],
  ])('`stowage run` refuses %j', async ([flags, cure]) => {
    const ended = await runStowage(['run', `--kubeconfig=${account.kubeconfig}`, ...flags]);
    expect([ended.code, ended.stderr]).toEqual([1, expect.stringContaining(cure)]);
  });

  test('has one leader among operators in two namespaces, even without --leader-election', async () => {
    const { args } = objectsIn(manifests).find(({ kind }) => kind === 'Deployment').spec.template
      .spec.containers[0];
    const isAtWork = (program) => program.logs().some(({ controller }) => controller === 'moves');
    const holder = async () => (await cluster.client.find(leases, MOVES_LEASE)).spec.holderIdentity;
    const installed = startStowage([...args, '--http-endpoint=127.0.0.1:0'], {
      env: { KUBECONFIG: account.kubeconfig },
    });
    await eventually(() => isAtWork(installed));
    const first = await holder();
    const byHand = startStowage(['run', '-n', 'other', '--controllers=moves', '--mover-image=m'], {
      env: { KUBECONFIG: cluster.controlPlane.kubeconfig },
    });
    await eventually(() => byHand.logs().some((line) => Object.values(line).includes(first)));
    expect(isAtWork(byHand)).toBe(false);
    expect(await installed.stop()).toMatchObject({ code: 0 });
    expect(installed.stderr).not.toMatch(/forbidden/i);
    await eventually(() => isAtWork(byHand));
  });

  test('ends a hold once its move is gone and its claim is in place', async () => {
    const { client } = cluster;
    const namespace = await cluster.createNamespace();
    const metadataOf = async (name) => (await client.get(namespaces, { name })).metadata;
    const holds = async () => Object.values((await metadataOf(namespace)).annotations ?? {}).sort();
    const reasons = async () =>
      (await client.list(events, { namespace })).items.map(
        ({ involvedObject, reason }) => `${involvedObject.name} ${reason}`,
      );
    await createBoundClaim(namespace, 'data', { [MOVE]: 'move' });
    const { metadata } = await client.create(volumeMoves, {
      metadata: { namespace, name: 'move' },
      spec: { claimName: 'data' },
    });
    await hold(namespace, metadata.uid, 'data,data-new');
    await hold(namespace, 'lost', 'logs,data');
    await client.patch(
      namespaces,
      { name: 'other' },
      { metadata: { labels: { [HAS_HOLDS]: 'true' } } },
    );
    const controller = orphanController(testRuntime(account.connection));
    background(controller);
    await expect.poll(reasons).toContain('logs HoldKept');
    await expect.poll(async () => (await metadataOf('other')).labels[HAS_HOLDS]).toBeUndefined();
    expect(await holds()).toEqual(['data,data-new', 'logs,data']);

    await kubectl('delete crd volumemoves.stowage.dev');
    await expect.poll(holds).toEqual(['logs,data']);
    await expect.poll(reasons).toContain('data HoldReleased');
    const data = await client.get(persistentVolumeClaims, { namespace, name: 'data' });
    expect(data.metadata.annotations).not.toHaveProperty([MOVE]);

    await createBoundClaim(namespace, 'logs', { [MOVE]: 'by-hand' });
    await eventually(async () => {
      controller.enqueue(namespace);
      return (await holds()).length === 0;
    });
    expect((await metadataOf(namespace)).labels).not.toHaveProperty([HAS_HOLDS]);
  });

  test('holds the same once the CRD and the operator are gone', async () => {
    await kubectl('delete --wait=false -f -', removable);
    await kubectl(`label namespace bare --overwrite ${HAS_HOLDS}=true`);
    const { items } = await cluster.client.list(admissionPolicies);
    expect(items.map(({ metadata }) => metadata.name)).toEqual([HOLD_POLICY]);
    await expectHolds();
  });

  test('can be installed over its policy, and holds again after that was deleted', async () => {
    await kubectl('apply -f -', manifests);
    await kubectl(
      `delete validatingadmissionpolicybinding,validatingadmissionpolicy ${HOLD_POLICY}`,
    );
    await expect.poll(() => tryCreate(user, claim('logs'))).toBe('admitted');
    await kubectl('apply -f -', manifests);
    await expectHolds();
  });
});
