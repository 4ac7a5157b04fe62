import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, uniqueName } from '../../../test/support/cluster.js';
import { moveHandle, useMoveCluster } from '../../../test/support/moves.js';
import { startStowage } from '../../../test/support/programs.js';
import { startOnTerminal } from '../../../test/support/terminal.js';
import { allow } from '../../kube/rbac.js';
import {
  persistentVolumeClaims,
  podDisruptionBudgets,
  pods,
  resourceQuotas,
  statefulSets,
} from '../../kube/resources.js';
import { volumeMoveKind } from '../../moves/kind.js';
import { volumeMoves } from '../../moves/resources.js';
import { usageReportKind } from '../../reports/kind.js';
import { usageReports } from '../../reports/resources.js';

const LONG = { tags: ['long'] };
const stage = useMoveCluster({ runsOperator: false });
const { cluster } = stage;
const wordsOf = (namespace, line, kubeconfig = cluster.controlPlane.kubeconfig) => [
  'move',
  ...line.split(' '),
  ...['-n', namespace, '--kubeconfig', kubeconfig],
];
const start = (...words) => startStowage(wordsOf(...words));
const move = (...words) => start(...words).exited;
const ended = (code, text) => ({
  code,
  [code === 1 ? 'stderr' : 'stdout']: expect.stringMatching(text),
});
const movesIn = async (namespace) => (await cluster.client.list(volumeMoves, { namespace })).items;
const handle = (namespace, name = 'data-db-0') => moveHandle(cluster.client, { namespace, name });

/** Keeps a mover running until the returned function is called. */
function holdMover(namespace, held) {
  stage.node.onMover.set(namespace, ({ task }) => (task === held ? 'Running' : undefined));
  return () => stage.node.onMover.delete(namespace);
}

/** Someone who may read a namespace's workloads and write its moves, and nothing beyond it. */
async function createTenant(namespace) {
  const rules = [
    allow('', ['persistentvolumeclaims', 'pods', 'resourcequotas'], ['get', 'list']),
    allow('policy', ['poddisruptionbudgets'], ['list']),
    allow('apps', ['statefulsets'], ['get', 'list']),
    allow('stowage.dev', ['volumemoves'], ['get', 'list', 'create', 'patch', 'delete']),
  ];
  const name = uniqueName('tenant');
  return (await cluster.controlPlane.createAccount({ namespace, name, rules })).kubeconfig;
}

describe('without an operator', () => {
  test('a move that nobody answers is taken back', async () => {
    const { namespace } = await stage.createDatabase();
    expect(await move(namespace, 'pvc/data-db-0 --class fast --yes --timeout 2s')).toMatchObject(
      ended(1, /no operator has answered .* taken back.* --controllers \.\.\.,moves/),
    );
    expect(await movesIn(namespace)).toEqual([]);
  });

  test('a cluster without the kind is told how to get it', LONG, async () => {
    await cluster.controlPlane.kubectl(['delete', 'crd', 'volumemoves.stowage.dev']);
    const result = await move('default', 'pvc/data --class fast');
    await cluster.installCrds(volumeMoveKind.crd);
    expect(result).toMatchObject(ended(1, /has no VolumeMoves.* --controllers \.\.\.,moves/));
  });
});

describe('with an operator', () => {
  let stopOperator;
  beforeAll(async () => void (stopOperator = await stage.startOperator()));

  test("a namespace's user moves a set, is interrupted, and goes on from there", async () => {
    const { namespace, claim, disk } = await stage.createDatabase({ replicas: 2 });
    const budget = await cluster.client.create(podDisruptionBudgets, {
      metadata: { namespace, name: 'db' },
      spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'db' } } },
    });
    const allowed = async () =>
      (await cluster.client.get(podDisruptionBudgets, budget.metadata)).status.disruptionsAllowed;
    const tenant = await createTenant(namespace);
    await expect.poll(allowed).toBe(1);
    const line = 'sts/db --class fast --size 2Gi --yes';
    const release = holdMover(namespace, 'verify');
    const first = start(namespace, line, tenant);
    await expect.poll(() => first.stdout + first.stderr).toContain('pvc/data-db-1: Verifying');
    expect(await first.stop('SIGINT')).toMatchObject(
      ended(130, /goes on[^]*volumemove\/data-db-1 --rollback[^]*Not started: 1 claim/),
    );
    expect((await movesIn(namespace)).map(({ metadata }) => metadata.name)).toEqual(['data-db-1']);

    // The budget has no room while db-1 is down, which is no reason to refuse db-0.
    await expect.poll(allowed).toBe(0);
    const second = start(namespace, line, tenant);
    await expect.poll(() => second.stdout + second.stderr).toContain('pvc/data-db-1: Verifying');
    release();
    expect(await second.exited).toMatchObject(
      ended(0, /data-db-1: It is on 2Gi \(fast\)[^]*data-db-0: It is on 2Gi .* was down for \d+s/),
    );
    expect((await claim()).spec.storageClassName).toBe('fast');
    expect((await disk()).words).toEqual(['a', 'b']);
  });

  test('all claims are checked before the first is moved', async () => {
    const { namespace } = await stage.createDatabase({ replicas: 2 });
    const metadata = { namespace, name: 'storage' };
    await cluster.client.create(persistentVolumeClaims, {
      metadata: { namespace, name: 'data-db-2' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const spec = { hard: { 'requests.storage': '24Gi' } };
    await cluster.client.create(resourceQuotas, { metadata, spec });
    await eventually(async () => (await cluster.client.get(resourceQuotas, metadata)).status.used);
    const results = await Promise.all([
      move(namespace, '-l app=db --size 2Gi --yes'),
      move(namespace, 'sts/db --size 1Gi'),
    ]);
    expect(results).toMatchObject([
      ended(1, /2 new volumes need 4Gi more .* raise it to 25Gi/),
      ended(1, /no terminal to ask on: give --yes/),
    ]);
    expect(results[1].stdout).toContain('a scale-down has removed the replica: pvc/data-db-2.');
    expect(await movesIn(namespace)).toEqual([]);
  });

  test(
    "the agents' figures give the downtime, and refuse a size that is too small",
    LONG,
    async () => {
      const { namespace, claim } = await stage.createDatabase();
      await cluster.installCrds(usageReportKind.crd);
      const figures = {
        capacityBytes: 10 * 2 ** 30,
        availableBytes: 7 * 2 ** 30,
        usedBytes: 3 * 2 ** 30,
      };
      const volumes = [{ name: (await claim()).spec.volumeName, ...figures }];
      const spec = { measuredAt: new Date().toISOString(), volumes };
      await cluster.client.create(usageReports, { metadata: { name: stage.node.name }, spec });
      expect(await move(namespace, 'sts/db --size 5Gi --class fast --dry-run')).toMatchObject(
        ended(0, /Data: +3Gi\n[^]*Downtime: +about 56s\n/),
      );
      expect(await move(namespace, 'sts/db --size 2Gi -y')).toMatchObject(
        ended(1, /^Refused: pvc\/data-db-0: .* does not fit into 2Gi/),
      );
    },
  );

  test('a manual cutover is asked for, and rolled back on a terminal', LONG, async () => {
    const { namespace, claim, disk } = await stage.createDatabase();
    expect(await move(namespace, 'pvc/data-db-0 --size 2Gi --dry-run')).toMatchObject(
      ended(0, /from 10Gi \(slow\) to 2Gi \(slow\)[^]*Evicts: +pod\/db-0[^]*and then deleted\n/),
    );
    expect(await move(namespace, 'sts/db --rollback')).toMatchObject(ended(1, /has no move/));
    expect(await move(namespace, 'pvc/data-db-0 --class fast --manual-cutover -y')).toMatchObject(
      ended(0, /To cut over, run: stowage move volumemove\/data-db-0 --cutover/),
    );
    expect(await move(namespace, 'pvc/data-db-0 --size 2Gi -y')).toMatchObject(
      ended(1, /already has volumemove\/data-db-0, which goes to fast, 10Gi/),
    );
    const { stdout } = await move(namespace, 'volumemove/data-db-0 --cutover -y -o json');
    expect(JSON.parse(stdout).claims).toMatchObject([
      { state: 'Moved', downtimeSeconds: expect.any(Number) },
    ]);
    (await disk()).words.push('later');

    for (const [answer, code, className] of [
      ['n', 1, 'fast'],
      ['y', 0, 'slow'],
    ]) {
      const terminal = startOnTerminal(wordsOf(namespace, '-l app=db --rollback'));
      await expect.poll(terminal.screen).toMatch(/Lost: .* since the cutover at 20[^]*\[y\/N\]/);
      terminal.type(`${answer}\n`);
      expect([await terminal.exited, (await claim()).spec.storageClassName]).toEqual([
        code,
        className,
      ]);
    }
    expect((await disk()).words).toEqual(['a', 'b']);

    // The first move still keeps the later writes, so the second takes another name.
    expect(await move(namespace, 'pvc/data-db-0 --size 2Gi -y --no-wait')).toMatchObject(
      ended(0, /To follow it, run: stowage move volumemove\/data-db-0-move-2/),
    );
    expect(await movesIn(namespace)).toHaveLength(2);
  });

  test('after a failure nothing more starts, and the failed move is replaced', LONG, async () => {
    const { namespace } = await stage.createDatabase({ replicas: 2 });
    const refusal = { outcome: 'Refused', reason: 'TargetFull', message: 'The volume is full.' };
    stage.node.onMover.set(namespace, () => refusal);
    expect(await move(namespace, '-l app=db --class fast --parallel 2 -y')).toMatchObject(
      ended(2, /The move has failed. The volume is full.\nNot started: 1 claim/),
    );
    expect(await movesIn(namespace)).toHaveLength(1);

    holdMover(namespace, 'copy');
    expect(await move(namespace, 'pvc/data-db-0 --class fast -y --timeout 3s')).toMatchObject(
      ended(3, /Replaces: +volumemove\/data-db-0 \(Failed\)[^]*Timed out/),
    );
    expect(await move(namespace, 'pvc/data-db-1 --class fast -y')).toMatchObject(
      ended(1, /must wait for pvc\/data-db-0/),
    );
    expect(await move(namespace, 'sts/db --rollback -y')).toMatchObject(ended(0, /is abandoned/));
  });

  test('a workload that does not come back holds up the next replica', LONG, async () => {
    const { namespace } = await stage.createDatabase({ replicas: 2 });
    await cluster.client.patch(
      statefulSets,
      { namespace, name: 'db' },
      {
        spec: {
          updateStrategy: { type: 'OnDelete', rollingUpdate: null },
          template: { spec: { nodeSelector: { missing: 'label' } } },
        },
      },
    );
    for (let run = 0; run < 2; run++) {
      expect(await move(namespace, 'sts/db --class fast -y --ready-timeout 1s')).toMatchObject(
        ended(2, /after 1s pod\/db-1 is not Ready[^]*data-db-1 --rollback[^]*Not started: 1 claim/),
      );
    }
    expect(await movesIn(namespace)).toHaveLength(1);
  });

  test('a rollback that fails says why, and is tried again', LONG, async () => {
    const { namespace, claim } = await stage.createDatabase();
    await move(namespace, 'pvc/data-db-0 --class fast -y');
    const { conditions } = (await handle(namespace).get()).status;
    const cutOverAt = conditions.find(({ type }) => type === 'CutOver').lastTransitionTime;
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data-db-0' } }];
    const metadata = { namespace, name: 'bare' };
    const containers = [{ name: 'shell', image: 'shell' }];
    await cluster.client.create(pods, { metadata, spec: { containers, volumes } });
    await handle(namespace).edit({ rollback: true });
    await eventually(async () => (await handle(namespace).get()).status.rollbackFailure);
    expect(await move(namespace, 'pvc/data-db-0')).toMatchObject(
      ended(2, /The rollback did not happen.* bare/),
    );
    await cluster.client.delete(pods, metadata);
    await eventually(async () => !(await cluster.client.find(pods, metadata)));
    expect(await move(namespace, 'pvc/data-db-0 --rollback -y')).toMatchObject(
      ended(0, new RegExp(`cutover at ${cutOverAt}[^]*Last try: .* bare[^]*It is back on 10Gi`)),
    );
    expect((await claim()).spec.storageClassName).toBe('slow');
  });

  test('a cutover that nobody answers is taken back', LONG, async () => {
    const { namespace } = await stage.createDatabase();
    await move(namespace, 'pvc/data-db-0 --class fast --manual-cutover -y');
    await stopOperator();
    const result = await move(namespace, 'pvc/data-db-0 --cutover -y --timeout 2s');
    const { spec } = await handle(namespace).get();
    stopOperator = await stage.startOperator();
    expect([result, spec.cutover]).toMatchObject([ended(1, /cutover of .* taken back/), 'Manual']);
  });

  test('it outlasts a restart of the API server', LONG, async () => {
    const { namespace } = await stage.createDatabase();
    const release = holdMover(namespace, 'copy');
    const program = start(namespace, 'pvc/data-db-0 --class fast --manual-cutover -y');
    await expect.poll(() => program.stdout).toContain('Copying');
    await cluster.controlPlane.stopApiServer();
    await expect.poll(() => program.stdout).toContain('Still trying');
    await cluster.controlPlane.startApiServer();
    release();
    expect(await program.exited).toMatchObject(ended(0, /answers again[^]*ready to cut over/));
  });
});
