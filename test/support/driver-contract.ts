// The two ways to run a driver, behind one interface, for src/drivers/contract.cluster.test.ts.
import { beforeAll, expect, vi } from 'vitest';
import { runAll } from '../../src/base/runnable.js';
import * as library from '../../src/drivers/index.js';
import { driverKinds } from '../../src/drivers/manifests/kinds.js';
import * as kinds from '../../src/kube/resources.js';
import { background, testRuntime, uniqueName } from './cluster.js';
import { useDrivers } from './drivers.js';
import { operatorKind } from './operators.js';

/**
 * Both functions give a maker of drivers, with these members besides those of `describeDriver`:
 * - `install(objects, spec)` creates the resource, and `put(objects)` changes its manifests;
 * - `handled(spec)` edits the spec, and resolves after a whole pass over that;
 * - `adopt()` lets it take over what exists;
 * - `restart()` resolves, after a whole pass of a new process, to the writes of that pass.
 */
export function useStorageDriver(cluster) {
  const { newDriver, start, stop, writes } = useDrivers(cluster);
  return async () => {
    const { name, namespace, install, put, edit } = await newDriver();
    return {
      ...describeDriver(cluster, library.storageDrivers, { name, namespace }),
      install,
      put,
      handled: edit,
      adopt: () => edit({ adopt: true }),
      async restart() {
        await stop();
        const before = (await writes()).length;
        // Listed last, so its turn comes after the driver's, which a stop lets finish.
        const sentinel = await newDriver(uniqueName('z'));
        const created = sentinel.create();
        start();
        await created;
        await stop();
        const made = (await writes()).slice(before);
        start();
        return made.filter((write) => !write.name?.startsWith('z-'));
      },
    };
  };
}

const controllers = [
  ['NodeService', 'node', library.NodeServiceController],
  ['ControllerService', 'controller', library.ControllerServiceController],
  ['Static', 'static', library.StaticResourcesController],
  ['Class', 'class', library.StorageClassController],
];
const partOf = ({ kind }) => driverKinds.find(({ resource }) => resource.kind === kind).part;

/** With the rights that the manual lists. Its manifests are fixed, so a change is a restart. */
export function useLibraryOperator(cluster) {
  const { resource, crd } = operatorKind('Disk', { namespaced: false });
  let account;
  beforeAll(async () => {
    await cluster.installCrds(crd);
    const { daemonSets, deployments, serviceAccounts, csiDrivers, storageClasses } = kinds;
    const clusterRules = manualRules(resource, {
      kept: [daemonSets, deployments, serviceAccounts, csiDrivers, storageClasses],
      listed: [kinds.persistentVolumes, kinds.volumeAttachments, kinds.pods],
    });
    account = await cluster.controlPlane.createAccount({
      namespace: 'library',
      name: 'disks',
      clusterRules,
    });
  });
  const writes = async () =>
    (await cluster.controlPlane.requests()).filter(
      ({ user, verb }) => user.endsWith(':disks') && !['get', 'list', 'watch'].includes(verb),
    );

  return async () => {
    const name = uniqueName('disk');
    const namespace = await cluster.createNamespace();
    const environment = { DRIVER_IMAGE: 'disk:1' };
    const options = { namespace, environment, driverName: name, removable: true, adopt: false };
    let objects, stop;

    /** Resolves once each controller has begun a pass. */
    async function start() {
      const runtime = testRuntime(account.connection);
      const reads = [];
      const running = controllers.flatMap(([prefix, part, Controller]) => {
        const own = objects.filter((object) => partOf(object) === part);
        if (own.length === 0) return [];
        const manifest = own.map((object) => JSON.stringify(object)).join('\n---\n');
        const operator = new library.OperatorClient(runtime, { resource, name });
        reads.push(vi.spyOn(operator, 'getInstance'));
        return new Controller(runtime, { ...options, name: prefix, operator, manifest });
      });
      const process = background({ run: (signal) => runAll(running, signal) });
      stop = () => process.stop().then(() => runtime.events.flush());
      await expect.poll(() => reads.every(({ mock }) => mock.calls.length > 0)).toBe(true);
    }
    async function put(next) {
      await stop?.();
      objects = next;
      await start();
    }

    return {
      ...describeDriver(cluster, resource, { name, namespace }),
      async install(first, spec = {}) {
        await cluster.client.create(resource, { metadata: { name }, spec });
        await put(first);
      },
      put,
      async handled(spec) {
        await cluster.client.patch(resource, { name }, { spec });
        // A controller that leaves its objects alone reports nothing, but a stop awaits its pass.
        await put(objects);
        await put(objects);
      },
      adopt() {
        options.adopt = true;
        return put(objects);
      },
      async restart() {
        await stop();
        const before = (await writes()).length;
        await start();
        await stop();
        const made = (await writes()).slice(before);
        await start();
        return made;
      },
    };
  };
}

/** The rights that docs/driver-operators.md lists for a controller of this kind of resource. */
export function manualRules(resource, { kept, listed = [] }) {
  const rule = ({ group, plural }, verbs) => ({
    apiGroups: [group],
    resources: [plural],
    verbs: verbs.split(' '),
  });
  return [
    ...kept.map((kind) => rule(kind, 'get list watch create patch delete')),
    ...listed.map((kind) => rule(kind, 'list')),
    rule(resource, 'get list watch patch'),
    rule({ ...resource, plural: `${resource.plural}/status` }, 'patch'),
    rule(kinds.events, 'create patch'),
  ];
}

function describeDriver({ client }, resource, { name, namespace }) {
  const patch = (body, options) => client.patch(resource, { name }, body, options);
  const status = async () => (await client.get(resource, { name })).status;
  const conditions = async () => (await status())?.conditions ?? [];
  const holding = async () => (await conditions()).filter((each) => each.status === 'True');
  return {
    name,
    namespace,
    status,
    patch,
    find: (kind, name) => client.find(kind, { namespace, name }),
    exists: async () => (await client.find(resource, { name })) !== undefined,
    edit: (spec) => patch({ spec }),
    delete: () => client.delete(resource, { name }),
    /** The services' conditions that are true, such as `NodeServiceAvailable`. */
    holding: async () =>
      (await holding())
        .map(({ type }) => type)
        .filter((type) => type.includes('Service'))
        .sort(),
    /** The messages of the true conditions whose types end in this. */
    says: async (suffix) =>
      (await holding())
        .filter(({ type }) => type.endsWith(suffix))
        .map(({ message }) => message)
        .join('\n'),
  };
}
