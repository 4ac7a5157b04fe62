import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { always, isClean, judge, proven, restored, settled, silent, warm } from './check/rules.js';
import { startAgents } from './stage/agent.js';
import { startCluster } from './stage/cluster.js';
import { runDriverPods } from './stage/driver-pods.js';
import { startFleet } from './stage/fleet.js';
import { resizeCounter, storm } from './storm.js';
import { agentTroubles } from './users/agent.js';
import { ceilingUser } from './users/ceiling.js';
import { cephUser } from './users/ceph.js';
import { whenAllAreBound } from './users/claims.js';
import { driverUser } from './users/drivers.js';
import { groupUser } from './users/groups.js';
import { growthUser } from './users/growth.js';
import { moveUser } from './users/moves.js';
import { ownerUser } from './users/owners.js';
import { resizingUsers } from './users/resizes.js';
import { rolloutUser } from './users/rollouts.js';
import { totalUser } from './users/total.js';
import { eventually } from './wait.js';

const AUDIT_MS = 15_000;

/** One run, from an empty cluster to a verdict on each rule that it got to. */
export async function soak(options) {
  const { random, say, patienceMs, usageSource } = options;
  const cluster = await startCluster(options);
  runDriverPods(cluster, options.defer);
  const [resizing, agents] = await Promise.all([
    resizingUsers(cluster, random('resizes'), options.editsPerSecond),
    usageSource === 'agent' ? startAgents(cluster, options) : [],
  ]);
  const { tally } = resizing;
  const users = [
    resizing,
    ...(await Promise.all([
      growthUser(cluster, random('growth')),
      totalUser(cluster, random('total'), () => fleet.of('operator')),
      ceilingUser(cluster, random('ceiling')),
      groupUser(cluster, random('group')),
      ownerUser(cluster, random('owners'), options.defer),
      cephUser(cluster, random('ceph')),
      driverUser(cluster, random('drivers')),
      rolloutUser(cluster, random('rollouts')),
      ...(cluster.moveNode ? [moveUser(cluster, random('moves'), { ...options, tally })] : []),
    ])),
    ...agents.slice(0, 1).map((agent) => agentTroubles(cluster, agent, random('agent'))),
  ];
  await whenAllAreBound(cluster);
  const fleet = await startFleet(cluster, options);
  const record = recordOf(cluster, fleet, agents, usageSource);
  const verdict = {};

  /** Looks again and again until `rules` hold. It gives up early once `audit` has failed. */
  async function reach(rules, look = () => undefined) {
    let auditedAt = performance.now();
    let found;
    const isDecided = async () => {
      await look();
      await cluster.history.catchUp();
      found = judge(rules, record);
      if (isClean(found) || performance.now() < auditedAt + AUDIT_MS) return isClean(found);
      auditedAt = performance.now();
      say(`still waiting: ${Object.values(found).flat()[0]}`);
      return !(await audit());
    };
    await eventually(isDecided, { everyMs: 500, patienceMs });
    return isClean(verdict) && isClean(Object.assign(verdict, found));
  }

  async function audit() {
    record.requests = await cluster.plane.requests();
    record.callsInHistory = record.calls.length;
    await cluster.history.catchUp();
    const found = judge(always, record);
    // A breach ends the run early, so no later look may take it back.
    for (const [rule, breaches] of Object.entries(found)) {
      if (breaches.length > 0 || !verdict[rule]) verdict[rule] = breaches;
    }
    return isClean(found);
  }

  async function warmUp() {
    await Promise.all(users.map((user) => user.warmUp?.()));
    if (!(await reach(warm))) return false;
    await fleet.whenReady();
    await fleet.scrape();
    // Several looks, since one may fall between the end of a watch and its renewal.
    for (let look = 0; look < 4; look++) {
      record.footprints.before.push(...(await fleet.footprints()));
      await sleep(100);
    }
    return audit();
  }

  async function endure() {
    const resized = resizeCounter(cluster.history);
    const isComplete = await storm({ cluster, fleet, users, resized, tally }, options);
    tally.resizes = resized();
    if (!isComplete) verdict['the work goes on'] = [`it halted after ${tally.resizes} resizes`];
    return true;
  }

  async function settle() {
    await Promise.all(users.map((user) => user.finish?.()));
    if (!(await reach(settled))) return false;
    Object.assign(verdict, judge(proven, record));
    await Promise.all([resizing.withdraw(), fleet.whenReady()]);
    return reach(settled);
  }

  const rest = () =>
    reach({ ...settled, ...silent, ...restored }, async () => {
      const from = Date.now();
      await sleep(options.quietMs);
      record.quiet = { from, to: Date.now() };
      record.requests = await cluster.plane.requests();
      record.footprints.after = await fleet.footprints();
    });

  const phases = {
    'warming up': warmUp,
    'under faults': endure,
    settling: settle,
    'at rest': rest,
  };
  for (const [name, phase] of Object.entries(phases)) {
    say(name);
    if (!(await phase())) break;
  }
  await fleet.scrape();
  await audit();
  return { verdict, record, tally };
}

/** All that the checker reads. */
function recordOf({ history, calls, moveNode }, { replicas }, agents, usageSource) {
  const tokenOf = ({ proxy }) =>
    /token"?: *"?(\w+)/.exec(readFileSync(proxy.kubeconfig, 'utf8'))[1];
  return {
    usageSource,
    changes: history.changes,
    calls,
    runsMoves: moveNode !== undefined,
    journal: moveNode?.journal ?? [],
    requests: [],
    footprints: { before: [] },
    tokens: replicas.map(tokenOf),
    outputs: [
      ...replicas.flatMap(({ name, log, series }) => [
        { source: `${name}.log`, lines: log },
        { source: `${name}.metrics`, lines: series },
      ]),
      ...agents.map(({ node, lines }) => ({ source: `agent-${node.name}.log`, lines })),
    ],
    get exits() {
      return replicas.flatMap(({ exits }) => exits);
    },
  };
}
