// run.js gives the sizes and the number of runs. docs/performance.md describes the method.
import { beforeAll, test } from 'vitest';
import { useRealCluster } from '../../cluster.js';
import { run } from '../../processes.js';
import { IMAGE_NODE } from '../../stowage.js';
import { installMoves } from '../install.js';
import { startLedger } from '../ledger.js';
import { measurementsOf } from './measurements.js';
import { describeDowntime } from './report.js';

const FILE_MIB = 32;
/** Twenty times a second, it also rewrites 64 KiB somewhere in four of its files. */
const REWRITE = `dd if=/dev/urandom of=/data/part-$((RANDOM % 4 + 1)) bs=64k count=1 \\
  seek=$((RANDOM % ${FILE_MIB * 16})) conv=notrunc 2>/dev/null; sleep 0.05`;

const { sizes, runs } = JSON.parse(process.env.STOWAGE_BENCH);
const cluster = useRealCluster();
let disks;

beforeAll(async () => {
  disks = await installMoves(cluster);
  console.log(`Images on Node ${(await run(IMAGE_NODE, ['-v'])).trim()}`);
});

test.for(sizes)('%s GiB', async (gibibytes) => {
  const storage = `${Math.ceil(gibibytes * 1.5) + 1}Gi`;
  const namespace = `data-${gibibytes * 1024}`.replace('.', '-');
  const ledger = await startLedger(cluster, namespace, { storage, between: REWRITE });
  await ledger.onNode(`head -c ${FILE_MIB}M /dev/urandom >part-0
    for part in $(seq ${Math.round((gibibytes * 1024) / FILE_MIB) - 1}); do
      cp --reflink=never part-0 part-$part
    done`);

  const measure = measurementsOf(cluster, disks, ledger, storage);
  const samples = [];
  while (samples.length < runs) {
    const share = (samples.length + 0.5) / runs;
    samples.push({
      read: await measure.read(),
      restart: await measure.restart(share),
      stopAndCopy: await measure.stopAndCopy(share),
      move: await measure.move(share),
    });
  }
  console.log(describeDowntime(gibibytes, samples).join('\n'));
  await cluster.kubectl(['delete', 'namespace', namespace, '--wait=false']);
});
