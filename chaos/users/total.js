import { growthPolicies } from 'stowage/growth';
import { requestOf } from '../check/history.js';
import { eventually } from '../wait.js';
import { ALWAYS_FULL, createVolumes, gibOf, storedClaim } from './claims.js';
import { excuseMishap } from './edits.js';
import { createPolicy } from './growth.js';

const POLICY = 'pooled';
const LARGEST_TOTAL_GIB = 300;
/** Well within the time that Stowage gives a write. */
const LONGEST_WAIT_MS = 3000;

const isWriteOf = ({ name }, { method, path, query }) =>
  method === 'PATCH' && !query.dryRun && path.includes(`claims/${name}`);

/** A volume on each node, so that several replicas want what is added to one total. */
export async function totalUser(cluster, random, operators) {
  const { client, nodes } = cluster;
  let totalGib = nodes.length + 1;
  const total = () => ({ totalLimit: `${totalGib}Gi` });
  await createPolicy(cluster, POLICY, { increase: '1Gi', limit: '1Ti', ...total() });
  const claims = nodes.map((node, index) => ({
    namespace: 'default',
    name: `${POLICY}-${index}`,
    labels: { policy: POLICY },
    node,
  }));
  await createVolumes(cluster, claims);

  function raise(stepGib) {
    totalGib += stepGib;
    return client.patch(growthPolicies, { name: POLICY }, { spec: total() });
  }

  /**
   * Replicas that see the same figures agree on who is served. So the raises of all but the last
   * claim are held up, and meanwhile that one becomes the fullest.
   */
  async function overtake() {
    const [served, last] = [claims.slice(0, -1), claims.at(-1)];
    const proxies = operators().map(({ proxy }) => proxy);
    const starts = proxies.map(({ requests }) => requests.length);
    const sent = () => proxies.flatMap(({ requests }, at) => requests.slice(starts[at]));
    const isSent = (claim) => sent().some((request) => isWriteOf(claim, request));
    const before = new Map(claims.map((claim) => [claim, requestOf(storedClaim(cluster, claim))]));
    const isRaised = (claim) => requestOf(storedClaim(cluster, claim)) > before.get(claim);
    const patience = { patienceMs: LONGEST_WAIT_MS };
    const hold = (except = []) => {
      const match = (it) => served.some((claim) => isWriteOf(claim, it)) && !except.includes(it);
      const releases = proxies.map((proxy) => proxy.stall({ match }));
      return () => releases.forEach((release) => release());
    };

    const releaseRaises = hold();
    await raise(served.length).catch(excuseMishap);
    await eventually(() => served.every(isSent), patience);
    // A note that such a claim is now blocked would change its version, and so spoil its raise.
    const releaseOthers = hold(sent());
    for (const claim of served) {
      const usedBytes = (claim.node.fileSystemOf(claim).capacityBytes * 85n) / 100n;
      claim.node.setUse(claim, { usedBytes, bytesPerSecond: 0 });
    }
    await eventually(() => isRaised(last), patience);
    releaseRaises();
    await eventually(() => served.every(isRaised), patience);
    releaseOthers();
    for (const claim of served) claim.node.setUse(claim, ALWAYS_FULL);
  }

  let rounds = 0;
  return {
    pauseMs: 2000,
    edit() {
      const stepGib = random.between(1, 3);
      if (gibOf(cluster, claims) < totalGib || totalGib >= LARGEST_TOTAL_GIB) return raise(0);
      return rounds++ % 3 < 2 ? overtake() : raise(stepGib);
    },
  };
}
