import { describe, expect, test } from 'vitest';
import { eventually } from '../../test/support/cluster.js';
import { useMoveCluster } from '../../test/support/moves.js';
import { keptClaimNameOf } from './names.js';

const stage = useMoveCluster();

describe.concurrent('a move', () => {
  test('shrinks a claim, changes its class, and can be rolled back', async () => {
    const db = await stage.createDatabase();
    const before = await db.claim();
    const move = await db.move({ storageClassName: 'lazy', size: '2Gi' });
    const moved = await move.until({ reason: 'KeepingOldVolume' });
    await db.untilReady();
    expect((await db.claim()).spec.storageClassName).toBe('lazy');
    expect((await db.disk()).words).toEqual(['a', 'b']);
    expect((await db.claim(keptClaimNameOf(moved))).spec.volumeName).toBe(before.spec.volumeName);
    await move.edit({ rollback: true });
    await move.until({ reason: 'KeepingNewVolume' });
    await db.untilReady();
    expect((await db.claim()).spec).toEqual(before.spec);
    await move.edit({ keepOldFor: '1s' });
    await move.until({ phase: 'RolledBack' });
    await eventually(() => !stage.node.disks.has(moved.status.target.volumeName));
  });
});
