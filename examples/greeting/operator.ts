// Keeps a ConfigMap with a greeting for each Greeting, with a plain Controller and a CRD in YAML.
import { apply, configMaps, Controller, defineResource, runOperator } from 'stowage';
import { patchStatus, setConditions, wakeOn } from 'stowage';
import type { Condition, KubeObject, ReconcileRequest, Runtime } from 'stowage';

interface Greeting extends KubeObject {
  spec: { name: string };
  status?: { conditions?: Condition[] };
}

const kind = { group: 'example.com', version: 'v1', kind: 'Greeting', plural: 'greetings' };
const greetings = defineResource<Greeting>({ ...kind, namespaced: true });

function greeter(runtime: Runtime): Controller {
  const { client, informers, events, clock } = runtime;
  const wanted = informers.get(greetings);
  const made = informers.get(configMaps, { labelSelector: 'example.com/greeting' });

  async function reconcile({ key, signal }: ReconcileRequest): Promise<void> {
    const greeting = wanted.get(key);
    if (!greeting || greeting.metadata.deletionTimestamp) return;
    const { name, namespace, uid = '', generation } = greeting.metadata;
    const owner = { apiVersion: greetings.apiVersion, kind: greetings.kind, name, uid };
    const labels = { 'example.com/greeting': 'true' };
    const desired = {
      metadata: { name, namespace, labels, ownerReferences: [owner] },
      data: { text: `Hello, ${greeting.spec.name}!` },
    };
    const applied = await apply(client, configMaps, desired, { live: made.get(key), signal });
    made.remember(applied.object);
    if (applied.action !== 'unchanged') {
      const message = `ConfigMap ${name} ${applied.action}`;
      events.record(greeting, { type: 'Normal', reason: 'Greeted', message });
    }

    const ready: Condition = { type: 'Ready', status: 'True', observedGeneration: generation };
    const conditions = setConditions(greeting.status?.conditions, [ready], clock.now());
    wanted.remember(await patchStatus(client, greetings, greeting, { conditions }, { signal }));
  }

  const sources = [wakeOn(wanted), wakeOn(made)];
  return new Controller(runtime, { name: 'greetings', sources, reconcile });
}

await runOperator({
  name: 'greeter',
  controllers: [greeter],
  leaderElection: true,
  membership: true,
});
