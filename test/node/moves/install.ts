import { importStowageImages, installStowage } from '../stowage.js';
import { importDriverImage, installDriver } from '../xfs.js';
import { createClasses } from './workload.js';

/** Installs Stowage with moves, the driver and its classes, all on n1. Gives the driver's disks. */
export async function installMoves(cluster) {
  const first = { nodes: [cluster.nodes[0]] };
  await cluster.kubectl(['taint', 'node', 'n2', 'unused:NoSchedule']);
  await Promise.all([importDriverImage(cluster), importStowageImages(first, ['operator'])]);
  await Promise.all([
    installStowage(cluster, ['--controllers=drivers,moves']),
    importStowageImages(first, ['resizer', 'mover']),
  ]);
  const disks = await installDriver(cluster);
  await createClasses(cluster);
  return disks;
}
