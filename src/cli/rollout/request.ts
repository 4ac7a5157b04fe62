import { UserError } from '../../base/errors.js';
import { printable } from '../../base/text.js';
import { PAUSED, RETRY } from '../../drivers/rollout/marks.js';
import { DriverState } from '../../inspect/driver/state.js';
import { refusalOf, remarksOn, type Verb } from '../../inspect/rollout/requests.js';
import { parseDriverTarget } from '../explain/target.js';
import { withCluster } from '../laptop.js';
import type { ClusterFlags } from '../options.js';

export type { Verb };

const DONE = { pause: 'paused', resume: 'resumed', retry: 'retried' };

/** Writes one annotation. The spec stays as its owner, perhaps a GitOps tool, has left it. */
export async function request(
  verb: Verb,
  first: string,
  second: string | undefined,
  flags: ClusterFlags,
): Promise<void> {
  const query = { ...parseDriverTarget(first, second), namespace: flags.namespace };
  // It stands if Ctrl-C comes first.
  process.exitCode = 130;
  await withCluster(flags, async (client, signal) => {
    const state = await DriverState.create(client);
    await state.read(signal);
    const facts = state.require(query);
    const { resource } = facts.explainer;
    const { metadata } = facts.object;
    const title = `${resource.kind.toLowerCase()}.${resource.group}/${metadata.name}`;
    const refusal = refusalOf(verb, facts);
    if (refusal) throw new UserError(printable(`${title} ${refusal}`));

    const annotations =
      verb === 'retry'
        ? { [RETRY]: new Date(client.clock.now()).toISOString() }
        : { [PAUSED]: verb === 'pause' ? 'true' : null };
    const patch = { metadata: { uid: metadata.uid, annotations } };
    await client.patch(resource, metadata, patch, { signal });
    process.stdout.write(`${title} ${DONE[verb]}\n`);
    for (const remark of remarksOn(verb, facts)) process.stderr.write(`Warning: ${remark}\n`);
    process.exitCode = 0;
  });
}
