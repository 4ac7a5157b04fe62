import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, until } from './wait.js';

/** What a kubelet allows between SIGTERM and SIGKILL. */
const GRACE_MS = 30_000;
const PAST_LEASE_MS = 2500;

const isWrite = ({ method, path }) => method !== 'GET' && !path.includes('/leases');
const pastLease = ({ program }) => program.lease.durationMs + PAST_LEASE_MS;

function whenHasWritten({ proxy: { requests } }, count, patienceMs) {
  const earlier = requests.length;
  return eventually(() => requests.slice(earlier).filter(isWrite).length >= count, { patienceMs });
}

/** A fault of the network that lasts for a while. */
const lasting =
  (begin, { isSilent = false } = {}) =>
  async ({ replica: { proxy }, durationMs, breaksSilence }) => {
    const end = begin(proxy);
    await sleep(durationMs);
    end();
    if (isSilent && breaksSilence) proxy.cut();
  };

const ofCluster = {
  async 'API server restart'({ cluster: { plane, history } }) {
    await plane.stopApiServer();
    await history.compact();
    await plane.startApiServer();
  },
  'driver restart': ({ cluster, durationMs }) =>
    cluster.driver.restart(() => sleep(durationMs / 2)),
  compaction: ({ cluster }) => cluster.history.compact(),
};

const ofProcess = {
  SIGKILL: ({ replica }) => replica.process.end('SIGKILL'),
  async SIGTERM({ replica: { process } }) {
    const overdue = setTimeout(() => process.signal('SIGKILL'), GRACE_MS);
    await process.end('SIGTERM');
    clearTimeout(overdue);
  },
  async freeze({ replica }) {
    const { process } = replica;
    process.signal('SIGSTOP');
    await sleep(pastLease(replica));
    process.signal('SIGCONT');
  },
};

const ofNetwork = {
  stall: lasting((proxy) => proxy.stall()),
  /** The leader's writes are held until another has led for a while, and then land. */
  async 'late writes'({ replica, fleet }) {
    const { proxy, program } = replica;
    const releaseWrites = proxy.stall({ match: isWrite });
    await whenHasWritten(replica, 10, fleet.shortLeaseMs / 2);
    const releaseAll = proxy.stall();
    const successor = () => [fleet.leaderOf(program.name)].find((it) => it !== replica);
    if (await eventually(successor, { patienceMs: pastLease(replica) })) {
      await whenHasWritten(successor() ?? replica, 200, fleet.shortLeaseMs);
    }
    releaseWrites();
    releaseAll();
  },
  'black hole': lasting((proxy) => proxy.drop(), { isSilent: true }),
  cut: lasting((proxy) => proxy.refuse()),
  'lost replies': lasting((proxy) => proxy.loseReply({ match: isWrite, times: 5 }), {
    isSilent: true,
  }),
  'reset replies': lasting((proxy) => proxy.loseReply({ match: isWrite, reset: true })),
  'torn replies': lasting((proxy) => proxy.truncate(300)),
  overload: lasting((proxy) => proxy.answer({ status: 429, headers: { 'retry-after': '1' } })),
};

const kinds = { ...ofCluster, ...ofProcess, ...ofNetwork };

/** Dealt again and again, so that even a short run has each kind. */
const DECK = Object.keys(kinds).map((kind) => ({ kind }));
/** The faults that resizes have most to fear, before others can get in their way. */
const OPENING = [
  { kind: 'late writes', program: 'resizer', isAlone: true },
  { kind: 'freeze', program: 'resizer' },
];

export const FEWEST_FAULTS = OPENING.length + DECK.length;

/** The faults of a run. They depend on nothing but `random`. */
export function scheduleFaults(random, count) {
  const cards = [...OPENING];
  const faults = [];
  while (faults.length < count) {
    if (cards.length === 0) cards.push(...random.shuffled(DECK));
    const card = cards.shift();
    faults.push({
      program: random.pick(['operator', 'resizer', 'ceph']),
      aimsAtLeader: card.program !== undefined || random.chance(0.8),
      order: random.shuffled([0, 1, 2]),
      durationMs: random.between(1000, 6000),
      ...card,
    });
  }
  return faults;
}

/** Returns the function that carries out one fault, and resolves when that is over. */
export function faultInjector({ cluster, fleet, breaksSilence, say }) {
  const underWay = new Map();
  let aimed = 0;

  function targetOf({ kind, program, aimsAtLeader, order }) {
    const replicas = order.map((index) => fleet.of(program)[index]);
    // Moves have an election of their own, whose winner gets every other fault.
    const other = aimed++ % 2 === 0 && fleet.leaderOf(program, 'otherLease');
    const leader = aimsAtLeader ? other || fleet.leaderOf(program) : undefined;
    const isSpared = ({ isBusy, isVeteran, process }) =>
      kind in ofProcess && (isBusy || process.hasEnded || (isVeteran && kind !== 'freeze'));
    return [leader, ...replicas].find((replica) => replica && !isSpared(replica));
  }

  return async (fault) => {
    const { kind, program } = fault;
    const inject = (replica) => kinds[kind]({ ...fault, cluster, fleet, replica, breaksSilence });
    if (kind in ofCluster) {
      // Two restarts of one server cannot overlap.
      const done = Promise.resolve(underWay.get(kind)).then(() => (say(kind), inject()));
      underWay.set(kind, done);
      if (kind === 'API server restart') for (const { process } of fleet.replicas) process.faults++;
      return done;
    }
    let replica;
    await until(`a replica of ${program} can take a fault`, () => {
      replica = targetOf(fault);
      if (replica && kind in ofProcess) replica.isBusy = true;
      return replica;
    });
    const roles = [
      replica === fleet.leaderOf(program) && 'the leader',
      replica === fleet.leaderOf(program, 'otherLease') && 'the leader of moves',
    ];
    say(`${kind}: ${[replica.name, ...roles].filter(Boolean).join(', ')}`);
    replica.process.faults++;
    await inject(replica);
    if (kind in ofProcess) replica.isBusy = false;
  };
}
