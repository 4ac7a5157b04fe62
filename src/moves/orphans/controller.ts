import { isNotFound } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import { namespaces, persistentVolumeClaims } from '../../kube/resources.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import type { EventReport } from '../../runtime/events.js';
import { withVersion } from '../../runtime/guarded-write.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { wakeOn } from '../../runtime/source.js';
import { heldNamespaces } from '../held-namespaces.js';
import { volumeMoves } from '../resources.js';
import { orphanedHoldsIn, planOrphans, type OrphanFacts } from './plan.js';

/** Claims are not watched. */
const RECHECK_MS = 5000;

/** Ends the holds whose move is gone, as when someone has removed its finalizer. Its keys are Namespaces. */
export function orphanController(runtime: Runtime): Controller {
  const held = heldNamespaces(runtime);
  return new Controller(runtime, {
    name: 'move-holds',
    workers: 1,
    sources: [
      wakeOn(held),
      wakeOn(runtime.informers.get(volumeMoves), {
        keys: ({ metadata: { namespace = '' } }) => (held.get(namespace) ? [namespace] : []),
        when: () => false,
      }),
    ],
    backoff: { initialMs: 100, maxMs: RECHECK_MS },
    reconcile: (request) => reconcile(runtime, request),
  });
}

async function reconcile(
  { client, events }: Runtime,
  { key, signal, log }: ReconcileRequest,
): Promise<Outcome> {
  const facts = await observe(client, key, signal);
  if (!facts) return {};
  const report = (name: string, event: EventReport): void => {
    const { apiVersion, kind } = persistentVolumeClaims;
    const metadata = facts.claims.get(name)?.metadata ?? { namespace: key, name };
    events.record({ apiVersion, kind, metadata }, event);
  };
  const plan = planOrphans(facts);
  if (plan.type === 'keep') {
    for (const { claimName, cause } of plan.holds) {
      const message = `A VolumeMove is gone, but its hold stays, because the claim ${claimName} ${cause}. See "Finish a move by hand" in docs/moving.md.`;
      report(claimName, { type: 'Warning', reason: 'HoldKept', message });
    }
    return plan.holds.length > 0 ? { requeueAfterMs: RECHECK_MS } : {};
  }
  if (plan.type === 'unmark') {
    const { claim, patch } = plan;
    await client.patch(persistentVolumeClaims, claim.metadata, withVersion(claim, patch), {
      signal,
    });
    return { requeueAfterMs: 0 };
  }
  const { namespace } = facts;
  await client.patch(namespaces, namespace.metadata, withVersion(namespace, plan.patch), {
    signal,
  });
  if (plan.type === 'release') {
    const { claimName, moveUid } = plan.hold;
    log.warn({ claimName, moveUid }, 'released a hold whose move is gone');
    const message = `A VolumeMove is gone, and the claim ${claimName} is Bound, so its hold has ended. See "Finish a move by hand" in docs/moving.md for what it may have left.`;
    report(claimName, { type: 'Warning', reason: 'HoldReleased', message });
  }
  return {};
}

/** Reads live: a cache that lacked a new move would end its hold. */
async function observe(
  client: Client,
  name: string,
  signal: AbortSignal,
): Promise<OrphanFacts | undefined> {
  const namespace = await client.find(namespaces, { name }, { signal });
  if (!namespace) return undefined;
  const moves = [];
  try {
    for await (const { items } of client.pages(volumeMoves, { namespace: name, signal })) {
      moves.push(...items);
    }
  } catch (error) {
    // The CRD is gone, and every move with it.
    if (!isNotFound(error)) throw error;
  }
  const found = await Promise.all(
    orphanedHoldsIn(namespace, moves)
      .filter(({ claimName }) => claimName)
      .map(({ claimName }) =>
        client.find(persistentVolumeClaims, { namespace: name, name: claimName }, { signal }),
      ),
  );
  const claims = new Map(found.flatMap((it) => (it ? [[it.metadata.name, it]] : [])));
  return { namespace, moves, claims };
}
