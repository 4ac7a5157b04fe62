import { beforeAll, expect } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { whenAborted } from '../../src/base/signals.js';
import { leases } from '../../src/kube/resources.js';
import { LeaderElection } from '../../src/leases/election.js';
import { leaseRules } from '../../src/leases/rbac.js';
import { background, recordingLogger, testClient, uniqueName, useCluster } from './cluster.js';

export const HOUR_MS = 3_600_000;

/** No test outlasts these, so a change of leader cannot have come from an expiry. */
const PATIENT = { durationMs: HOUR_MS, renewDeadlineMs: HOUR_MS / 2, retryPeriodMs: 100 };

/** Real time, with a date that is wrong by `offsetMs`. */
export const skewedClock = (offsetMs) => ({ ...systemClock, now: () => Date.now() + offsetMs });

/** A control plane for the file, and an account with exactly `leaseRules` in one namespace. */
export function useLeases(options = {}) {
  const cluster = useCluster(options);
  const namespace = 'leases';
  let account;
  const createAccount = (name, rules) =>
    cluster.controlPlane.createAccount({ namespace, name, rules });
  beforeAll(async () => {
    account = await createAccount('replica', leaseRules);
  });

  function context({ connection = account.connection, clock = undefined } = {}) {
    const { lines, log } = recordingLogger();
    return { client: testClient(connection, { clock }), log, logs: lines };
  }
  const read = (name) => cluster.client.find(leases, { namespace, name });

  return {
    cluster,
    namespace,
    context,
    read,
    connection: () => account.connection,
    /** The connection of a new account that lacks these verbs. */
    async without(...denied) {
      const rules = leaseRules.map((rule) => {
        return { ...rule, verbs: rule.verbs.filter((verb) => !denied.includes(verb)) };
      });
      return (await createAccount(uniqueName('limited'), rules)).connection;
    },
    create: (name, spec, labels = {}) =>
      cluster.client.create(leases, { metadata: { namespace, name, labels }, spec }),
    patch: (name, patch) => cluster.client.patch(leases, { namespace, name }, patch),
    remove: (name) => cluster.client.delete(leases, { namespace, name }),
    /** Waits until the Lease has been seen with `count` further renewal times. */
    async renewals(name, count = 2) {
      const times = new Set();
      const look = async () => times.add((await read(name))?.spec.renewTime).size;
      await expect.poll(look).toBeGreaterThan(count);
    },
    /** Starts a candidate, which notes in `journal` when its work starts and stops. */
    stand(name, identity, options = {}) {
      const { connection, clock, journal = [], work = whenAborted, ...settings } = options;
      const { own = context({ connection, clock }) } = options;
      const fences = [];
      async function lead(signal, fence) {
        fences.push(fence);
        journal.push(`${identity} starts`);
        await work(signal, fence);
        journal.push(`${identity} stops`);
      }
      const election = new LeaderElection(own, { name, identity, lead, ...PATIENT, ...settings });
      return { ...own, election, fences, ...background(election) };
    },
  };
}

export const leads = ({ election }) => expect.poll(() => election.isLeader).toBe(true);
export const follows = ({ election }, holder) => expect.poll(() => election.holder).toBe(holder);
export const errorsOf = ({ logs }) => logs.filter(({ level }) => level === 'error');
