import { defineResource, namespaces, persistentVolumeClaims } from 'stowage';
import { statefulSets, storageClasses } from 'stowage';
import { MOVE, MOVING as namespace } from '../check/disks.js';
import { EMPTY } from '../check/growth.js';
import { hasEnded, LONG_KEEP } from '../check/moves.js';
import { MOVE_TAINT } from '../stage/move-node.js';
import { until } from '../wait.js';
import { storedClaim } from './claims.js';
import { BYSTANDER, excuseMishap, KEPT } from './edits.js';
import { createPolicy } from './growth.js';

const volumeMoves = defineResource({
  group: 'stowage.dev',
  version: 'v1alpha1',
  kind: 'VolumeMove',
  plural: 'volumemoves',
  namespaced: true,
});

const CLASSES = ['old-kind', 'new-kind'];
/** The first moves go on one fault apart, from this one on. The faults before it spare the operator. */
const FIRST_FAULT = 2;
const SHORT_KEEP = '2s';
const ON_THE_WAY = [
  'Provisioning',
  'Copying',
  'Holding',
  'Evicting',
  'Finishing',
  'Verifying',
  'Switching',
  'Releasing',
  'Keeping',
];

const isIn =
  (phase) =>
  ({ status }) =>
    status?.phase === phase;
/** A phase may pass between two looks. */
const hasReached =
  (phase) =>
  ({ status }) =>
    ON_THE_WAY.indexOf(status?.phase) >= ON_THE_WAY.indexOf(phase);
const isRollbackOver = (move) =>
  isIn('Keeping')(move) && (move.status.isRollback ?? move.status.rollbackFailure);
const MANUAL = { cutover: 'Manual' };
const CUT_OVER = [isIn('AwaitingCutover'), { cutover: 'Automatic' }];
const DISPOSE = { keepOldFor: SHORT_KEEP };
/** A rollback that has failed would otherwise be tried again. */
const ACCEPT = { ...DISPOSE, rollback: false };
const DELETE = Symbol('delete');

/** A move's first spec, and then each edit with what it waits for. */
const STORIES = {
  plain: () => [DISPOSE, [isIn('Keeping'), DISPOSE]],
  rolledBack: () => [{}, [isIn('Keeping'), { rollback: true }], [isRollbackOver, ACCEPT]],
  manual: () => [MANUAL, CUT_OVER, [isIn('Keeping'), DISPOSE]],
  deleted: (phase) => [{}, [hasReached(phase), DELETE]],
  calledOff: (phase) => [{}, [hasReached(phase), { rollback: true }], [isRollbackOver, ACCEPT]],
};

/** One StatefulSet for each story, whose claim is moved again and again, while a policy would grow it. */
export async function moveUser(cluster, random, { movesEach, tally }) {
  const { client, history, driver, moveNode } = cluster;
  await client.create(namespaces, { metadata: { name: namespace } });
  for (const name of CLASSES) {
    const metadata = { name, labels: BYSTANDER };
    await client.create(storageClasses, {
      metadata,
      provisioner: driver.name,
      allowVolumeExpansion: true,
    });
  }
  await createPolicy(cluster, namespace, { increase: '1Gi', limit: '100Gi' });
  const owners = await Promise.all(
    Object.keys(STORIES).map(async (story, index) => {
      const name = story.toLowerCase();
      await client.create(statefulSets, statefulSetOf(name));
      const claim = { namespace, name: `data-${name}-0` };
      return { claim, story, firstFault: FIRST_FAULT + index, count: 0, steps: [] };
    }),
  );

  const fill = ({ claim }, percent) => {
    const { capacityBytes } = moveNode.fileSystemOf(claim);
    moveNode.setUse(claim, { usedBytes: (capacityBytes * percent) / 100n });
  };
  const take = (move, change) =>
    change === DELETE
      ? client.delete(volumeMoves, move.metadata)
      : client.patch(volumeMoves, move.metadata, { spec: change });

  function begin(owner) {
    const isFirst = owner.count === 0;
    const story = isFirst ? owner.story : random.pick(Object.keys(STORIES));
    const [first, ...steps] = STORIES[story](random.pick(ON_THE_WAY));
    // The first ones copy during the warm-up, so that even a short run has its faults at the switch.
    const isStaged = isFirst && !['manual', 'rolledBack'].includes(story);
    if (isStaged) steps.unshift(CUT_OVER);
    const spec = {
      claimName: owner.claim.name,
      storageClassName: isFirst ? CLASSES[1] : random.pick(CLASSES),
      size: `${isFirst ? 1 : random.between(1, 3)}Gi`,
      keepOldFor: LONG_KEEP,
      ...first,
      ...(isStaged && MANUAL),
    };
    const metadata = {
      namespace,
      name: `${owner.claim.name}-${story.toLowerCase()}-${owner.count++}`,
    };
    // Growth and the move then race for the claim.
    fill(owner, !isFirst && random.chance(0.2) ? 90n : 0n);
    Object.assign(owner, { wanted: { metadata, spec }, steps, wasSeen: false, isTempted: false });
  }

  async function advance(owner) {
    const claim = storedClaim(cluster, owner.claim);
    const move = owner.wanted && history.get('VolumeMove', owner.wanted.metadata);
    owner.wasSeen ||= move !== undefined;
    // The answer to a deletion may have been lost.
    if (owner.steps.length === 0 || (move ? hasEnded(move) : owner.wasSeen)) {
      const isOver = !move || hasEnded(move) || isIn('Keeping')(move);
      return isOver && owner.count < movesEach ? begin(owner) : undefined;
    }
    if (!move) return client.create(volumeMoves, owner.wanted);
    if (claim?.metadata.annotations?.[MOVE] && !owner.isTempted) {
      owner.isTempted = true;
      fill(owner, 90n);
    }
    if (random.chance(0.1)) {
      const annotations = { 'example.com/note': String(history.revision()) };
      await client.patch(persistentVolumeClaims, owner.claim, { metadata: { annotations } });
    }
    const [isDue, change] = owner.steps[0];
    if (!isDue(move) || !(tally.faults >= owner.firstFault)) return undefined;
    await take(move, change);
    return owner.steps.shift();
  }

  return {
    pauseMs: 200,
    atOnce: 2 * owners.length,
    edit: () =>
      Promise.all(
        owners
          .filter(({ isBusy }) => !isBusy)
          .map(async (owner) => {
            owner.isBusy = true;
            await advance(owner).catch(excuseMishap);
            owner.isBusy = false;
          }),
      ),
    warmUp: () =>
      Promise.all(
        owners.map(async (owner) => {
          await until(`${owner.claim.name} is mounted`, () => moveNode.fileSystemOf(owner.claim));
          begin(owner);
          await advance(owner);
        }),
      ),
    /** No move is left to wait for its user, and no volume to grow. */
    async finish() {
      for (const owner of owners) fill(owner, 0n);
      await until('no cutover is manual', async () => {
        await history.catchUp();
        const waiting = history.list('VolumeMove').filter(({ spec }) => spec.cutover === 'Manual');
        await Promise.all(
          waiting.map((it) => take(it, { cutover: 'Automatic' }).catch(excuseMishap)),
        );
        return waiting.length === 0;
      });
    },
  };
}

function statefulSetOf(name) {
  const labels = { app: name };
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  const claim = {
    metadata: {
      name: 'data',
      labels: { policy: namespace, ...EMPTY },
      annotations: { 'example.com/team': name },
    },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: CLASSES[0],
      resources: { requests: { storage: '2Gi' } },
    },
  };
  return {
    metadata: { namespace, name, labels: KEPT },
    spec: {
      replicas: 1,
      serviceName: name,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          tolerations: [MOVE_TAINT],
          containers: [{ name: 'app', image: 'app:1', volumeMounts }],
        },
      },
      volumeClaimTemplates: [claim],
      // So that each claim has an owner.
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
    },
  };
}
