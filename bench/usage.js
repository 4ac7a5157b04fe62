import { once } from 'node:events';
import { createServer } from 'node:net';
import { growthPolicies, growthPolicyKind } from 'stowage/growth';
import { installCrds } from 'stowage/testing';
import { withClaims } from './claims.js';
import { compare, own, STALL_PROBE, start } from './harness.js';
import { Kubelets } from './kubelets.js';

/** Enough time for a pass to end before the next begins. */
const intervalMsFor = (kubelets) => Math.max(3000, kubelets.count * 15);

export function usage({ runs = 3, count = 10_000 }) {
  return withClaims({ count }, (cluster) => withUsage(cluster, (measure) => measure(runs)));
}

/** Gives `work` a function that measures passes over as many claims as there are by then. */
export async function withUsage({ plane, kubeconfig, claims }, work) {
  await installCrds(plane.client, [growthPolicyKind.crd]);
  // So short a lookahead has its forecast by the fourth pass.
  const policy = { metadata: { name: 'all' }, spec: { limit: '1Ti', lookahead: '6m' } };
  await plane.client.create(growthPolicies, policy);
  const kubelets = new Kubelets(plane);
  const stowage = [...own('stowage'), 'run', `--kubeconfig=${kubeconfig}`, '--leader-election'];
  try {
    await work(async (runs) => {
      await kubelets.addFor(claims);
      const title = `A usage pass, ${claims.names.length} claims on ${kubelets.count} kubelets`;
      await compare(title, { stowage }, runs, (command) =>
        measurePasses(command, kubelets, claims.names.length),
      );
    });
  } finally {
    kubelets.close();
  }
}

export async function measurePasses(command, kubelets, claimCount) {
  const port = await freePort();
  const flags = [
    '--controllers=growth',
    `--usage-interval=${intervalMsFor(kubelets)}ms`,
    `--http-endpoint=127.0.0.1:${port}`,
  ];
  kubelets.answers = 0;
  const operator = start([...command, ...flags], STALL_PROBE);
  const cpuAtPass = async (number) => {
    await operator.until(() => kubelets.answers > number * kubelets.count);
    return operator.cpuSeconds();
  };
  const cpu = [await cpuAtPass(0), await cpuAtPass(1), await cpuAtPass(4)];
  const fifthAt = performance.now();
  const readAt = await operator.until(() => kubelets.answers >= 5 * kubelets.count);
  cpu.push(await cpuAtPass(5));

  const measured = await measuredClaims(port);
  if (measured !== claimCount) throw new Error(`only ${measured} claims were measured`);
  const peakMiB = operator.peakMiB();
  await operator.stop();
  return {
    'CPU of the first pass, s': cpu[1] - cpu[0],
    'CPU of the fifth pass, s': cpu[3] - cpu[2],
    'reading all kubelets, s': (readAt - fifthAt) / 1000,
    'peak memory, MiB': peakMiB,
    'longest stall, ms': await operator.longestStallMs(),
  };
}

/** `NaN` while the operator does not answer yet. */
export async function measuredClaims(port) {
  const answer = await fetch(`http://127.0.0.1:${port}/metrics`).catch(() => undefined);
  return Number((await answer?.text())?.match(/^stowage_usage_measured_claims (\d+)/m)?.[1]);
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
