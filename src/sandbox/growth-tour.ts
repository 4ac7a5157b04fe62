import { growthPolicies } from '../growth/resources.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import { persistentVolumeClaims, persistentVolumes } from '../kube/resources.js';
import type { SimulatedNode } from '../testing/simulated-node.js';
import { FIRST_SIZE, growthPolicy, journal } from './objects.js';
import { observeCapacity, observeField, runPod } from './observe-cluster.js';
import { observe } from './observe.js';
import { doing, heading, seen } from './output.js';
import type { Stage } from './stage.js';

/** Each burst passes the policy's threshold, and fits only if the one before led to growth. */
const BURSTS = [
  { used: '900Mi', grownTo: '2Gi' },
  { used: '1800Mi', grownTo: '3Gi' },
  { used: '2700Mi', grownTo: '5Gi' },
];

const claim = journal.claim.metadata;

/** A simulated writer goes to three times a volume's first size, and Stowage keeps ahead of it. */
export async function growByPolicy(stage: Stage, node: SimulatedNode): Promise<void> {
  const { signal } = stage;
  heading('4. Let a volume grow by itself');
  await prepare(stage);

  doing(
    'The writer is simulated: it only raises the use that the node reports, and waits between bursts',
  );
  for (const { used, grownTo } of BURSTS) {
    node.setUse(claim, { usedBytes: parseQuantity(used) });
    await observeCapacity(stage, claim, grownTo);
    const read = (): bigint | undefined => node.fileSystemOf(claim)?.capacityBytes;
    const expected = parseQuantity(grownTo);
    await observe({ what: 'the size of the simulated file system', read, expected }, signal);
    seen(`At ${used} of simulated use, Stowage raised the request, and the claim has ${grownTo}`);
  }

  const goal = 3n * parseQuantity(FIRST_SIZE);
  node.setUse(claim, { usedBytes: goal });
  const read = (): bigint | string | undefined => {
    const fileSystem = node.fileSystemOf(claim);
    return fileSystem?.hasBeenFull ? 'cut short by a full volume' : fileSystem?.usedBytes;
  };
  await observe({ what: "the simulated writer's data", read, expected: goal }, signal);
  seen(
    `The simulated writer reached ${formatQuantity(goal)}, three times the first size, and never found the volume full`,
  );
}

async function prepare(stage: Stage): Promise<void> {
  const { plane, driver, signal } = stage;
  const { usedAbove, increase, limit } = growthPolicy.spec;
  doing(`Creating a GrowthPolicy: above ${usedAbove} used, grow by ${increase}, up to ${limit}`);
  await plane.client.create(growthPolicies, growthPolicy, { signal });

  doing(`Creating the ${FIRST_SIZE} claim ${claim.name}, with its volume and a pod`);
  driver.createVolume(claim.name, parseQuantity(FIRST_SIZE));
  await plane.client.create(persistentVolumes, journal.volume, { signal });
  await plane.client.create(persistentVolumeClaims, journal.claim, { signal });
  await observeCapacity(stage, claim, FIRST_SIZE);
  await runPod(stage, journal.pod);
  await observeField(stage, growthPolicies, growthPolicy.metadata, {
    what: 'count of matched claims',
    field: ({ status }) => status?.matched,
    expected: 1,
  });
  seen(`The policy ${growthPolicy.metadata.name} matches the claim`);
}
