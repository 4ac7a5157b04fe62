import { setTimeout as sleep } from 'node:timers/promises';
import { defineResource } from 'stowage';

const usageReports = defineResource({
  group: 'stowage.dev',
  version: 'v1alpha1',
  kind: 'UsageReport',
  plural: 'usagereports',
  namespaced: false,
});

/** What befalls the first node's agent, beside the faults of the whole cluster. */
export function agentTroubles({ client }, { node, proxy, restart }, random) {
  const lasting = (begin) => async () => {
    const end = begin();
    await sleep(1000);
    end();
  };
  const troubles = [
    restart,
    lasting(() => proxy.refuse()),
    lasting(() => proxy.loseReply({ reset: true })),
    // The report of an agent that has gone lands after its successor's.
    async () => {
      const end = proxy.stall({ times: 1 });
      await restart();
      await sleep(500);
      await restart();
      await sleep(500);
      end();
    },
    // Only an agent that starts writes a report that has no news.
    () => client.delete(usageReports, { name: node.name }).finally(restart),
  ];
  return { pauseMs: 1000, edit: () => random.pick(troubles)() };
}
