import { rolloutViewOf } from '../rollout/view.js';
import type { DriverView } from '../views.js';
import type { DriverSigns } from './census.js';
import { driverFactsOf, driverNamesOf, type DriverFacts } from './facts.js';
import { foreignDriversIn, foreignViewOf } from './foreign.js';
import { troublesOf, type Inquiry } from './inquiry.js';
import type { DriverState } from './state.js';
import { verdictWith } from './verdict.js';
import { workloadViewOf } from './workload-view.js';

/** Those that a driver resource describes, and then those that anyone else installed. */
export function driverViewsOf(state: DriverState, signs: DriverSigns): DriverView[] {
  const { inquiry, client } = state;
  const own = driverFactsOf(state);
  const others = foreignDriversIn(signs, own, client.clock.now());
  return [
    ...own.map((facts) => ownViewOf(facts, inquiry)),
    ...others.map((it) => foreignViewOf(it, troublesOf(inquiry, it.workloads))),
  ];
}

function ownViewOf(facts: DriverFacts, inquiry: Inquiry): DriverView {
  const { explainer, object, status, workloads } = facts;
  const { namespace, name, uid } = object.metadata;
  return {
    kind: explainer.resource.kind,
    namespace,
    name,
    driverName: driverNamesOf(facts)[0],
    ...verdictWith(facts, troublesOf(inquiry, workloads), inquiry.findings.get(uid)),
    version: explainer.versionOf?.(workloads) ?? status.driverVersion,
    workloads: workloads.map(workloadViewOf),
    rollout: rolloutViewOf(facts),
  };
}
