// `status -A` and `waste -A` on a large cluster, started as a user starts them. It needs GNU time.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startControlPlane } from 'stowage/testing';
import { median } from './harness.js';
import { fillCluster, writeReports } from './large-cluster.js';

const COMMANDS = ['status -A', 'status -A -o json', 'waste -A', 'waste -A -o json'];

export async function inspect({ runs = 5, count = 10_000 }) {
  const plane = await startControlPlane();
  try {
    await fillCluster(plane.client, count);
    await measureCommands(plane, { runs, count });
  } finally {
    await plane.stop();
  }
}

async function measureCommands({ client, kubeconfig }, { runs, count }) {
  const results = new Map(COMMANDS.map((command) => [command, []]));
  for (let run = 0; run < runs; run++) {
    for (const [command, figures] of results) {
      await writeReports(client, count);
      figures.push(await measure(command, kubeconfig, count));
    }
  }
  const rows = [...results].map(([command, figures]) => {
    const cells = Object.keys(figures[0]).map((name) => {
      const values = figures.map((it) => Number(it[name].toPrecision(3)));
      return [name, `${median(values)} (${Math.min(...values)} to ${Math.max(...values)})`];
    });
    return [command, Object.fromEntries(cells)];
  });
  console.log(
    `\n${count} claims (medians and ranges of ${runs} runs, Node ${process.versions.node})`,
  );
  console.table(Object.fromEntries(rows));
}

async function measure(command, kubeconfig, count) {
  const stowage = [process.execPath, 'dist/bin/stowage.js', ...command.split(' ')];
  const options = { env: { KUBECONFIG: kubeconfig }, maxBuffer: Infinity };
  // `status` exits with 2, as the cluster has a policy and no operator.
  const { stdout, stderr } = await promisify(execFile)(
    '/usr/bin/time',
    ['--quiet', '--format=%U %S %M', ...stowage],
    options,
  ).catch((error) => (error.code === 2 ? error : Promise.reject(error)));
  if (command.endsWith('json')) {
    const { gaps, volumes, unchecked } = JSON.parse(stdout);
    const isWhole = volumes
      ? volumes.filter((it) => it.usedBytes && it.isMounted).length === count
      : unchecked.length === 0;
    if (!isWhole || gaps.length > 0) throw new Error(`${command} did not see the whole cluster`);
  }
  const [user, system, peakKiB] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  return {
    'CPU, s': user + system,
    'peak memory, MiB': peakKiB / 1024,
    'output, MiB': stdout.length / 2 ** 20,
  };
}
