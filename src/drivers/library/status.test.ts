import { expect, it } from 'vitest';
import { recallRollouts, withReport } from './status.js';

const daemonSet = (name, generation = 2) => ({
  kind: 'DaemonSet',
  metadata: { namespace: 'n', name, uid: name, generation },
  status: { observedGeneration: generation, desiredNumberScheduled: 1 },
});
const report = (workloads) => ({
  observedGeneration: 1,
  conditions: [{ type: 'NodeProgressing', status: 'True', message: 'in any words' }],
  workloads,
  records: [{ uid: 'done', completedGeneration: 2 }],
  former: [],
});
const workloads = [daemonSet('done'), daemonSet('rolling')];
const status = withReport({}, report(workloads), 0);

it('recalls a finished rollout beside an unfinished one, whatever the message says', () => {
  expect(recallRollouts('Node', status, workloads)).toEqual([
    { uid: 'done', completedGeneration: 2 },
  ]);
});

it("does not take the mark of an earlier generation for the next one's", () => {
  const edited = [daemonSet('done', 3), daemonSet('rolling')];
  expect(recallRollouts('Node', withReport(status, report(edited), 0), edited)).toEqual([]);
});

it('has nothing to write for a CRD that drops the mark', () => {
  const generations = status.generations.map((entry) => ({ ...entry, hash: undefined }));
  const stored = { ...status, generations };
  expect(withReport(stored, report(workloads), 0)).toEqual(stored);
});
