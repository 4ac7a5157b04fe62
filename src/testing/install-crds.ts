import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import { defineResource } from '../kube/resource.js';
import { customResourceDefinitions } from '../kube/resources.js';
import { poll } from './poll.js';
import { waitForCondition } from './wait-for-condition.js';

/**
 * Creates or updates CustomResourceDefinitions, and waits until the API server serves their kinds.
 *
 * @example
 * ```ts
 * import { readFile } from 'node:fs/promises';
 * import { installCrds, startControlPlane } from 'stowage/testing';
 *
 * const plane = await startControlPlane();
 * await installCrds(plane.client, [JSON.parse(await readFile('crd.json', 'utf8'))]);
 * ```
 */
export async function installCrds(
  client: Client,
  crds: readonly KubeObject[],
  { signal }: { readonly signal?: AbortSignal | undefined } = {},
): Promise<void> {
  const install = async (crd: KubeObject): Promise<void> => {
    const options = { type: 'apply', force: true, signal } as const;
    await client.patch(customResourceDefinitions, crd.metadata, crd, options);
    const { spec } = await waitForCondition(client, customResourceDefinitions, crd.metadata, {
      type: 'Established',
      signal,
    });
    // Discovery, which kubectl reads, follows a moment later.
    for (const { name: version } of spec.versions.filter(({ served }) => served)) {
      const namespaced = spec.scope === 'Namespaced';
      const resource = defineResource({ ...spec.names, group: spec.group, version, namespaced });
      if (!(await poll(() => client.serves(resource, { signal }), { signal }))) {
        throw new Error(`the API server does not list ${crd.metadata.name} at ${version}`);
      }
    }
  };
  await Promise.all(crds.map(install));
}
