// The programs in the XFS driver's image. The first argument names one.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { runOperator } from '../../../src/index.js';
import { attacher } from './attacher.js';
import { controllerService } from './controller-service.js';
import { disksIn, refusal } from './disks.js';
import { controllerAt, csi, pluginregistration, serve } from './grpc.js';
import { CONTROLLER_SOCKET, DISKS, DRIVER, NODE_SOCKET, REGISTRATION_SOCKET } from './names.js';
import { nodeService } from './node-service.js';
import { deleter, provisioner } from './provisioner.js';

const identity = {
  GetPluginInfo: () => ({ name: DRIVER, vendorVersion: 'test' }),
  GetPluginCapabilities: () => ({ capabilities: [{ service: { type: 'CONTROLLER_SERVICE' } }] }),
  Probe: () => ({}),
};

function servePlugin(socket, service, methods) {
  process.on('SIGTERM', () => process.exit());
  mkdirSync(dirname(socket), { recursive: true });
  return serve(socket, [
    [csi.v1.Identity, identity],
    [service, methods],
  ]);
}

async function runSidecar(name, ...factories) {
  const call = controllerAt(CONTROLLER_SOCKET);
  const controllers = factories.map((factory) => factory(call));
  await runOperator({ name, controllers, leaderElection: true });
  process.exit();
}

/** The node plugin's bad versions, for the tests of rollouts. Each gives the methods that differ. */
const FAULTS = {
  crashing() {
    console.error('this version cannot start');
    process.exit(3);
  },
  mountless: () => ({
    NodeStageVolume() {
      throw refusal('INTERNAL', 'this version cannot mount');
    },
  }),
};

const programs = {
  controller: () =>
    servePlugin(CONTROLLER_SOCKET, csi.v1.Controller, controllerService(disksIn(DISKS))),
  async node() {
    const endpoint = NODE_SOCKET;
    const service = nodeService(disksIn(DISKS), process.env.NODE_NAME);
    await servePlugin(endpoint, csi.v1.Node, { ...service, ...FAULTS[process.env.VERSION]?.() });
    const registration = {
      GetInfo: () => ({ type: 'CSIPlugin', name: DRIVER, endpoint, supportedVersions: ['1.0.0'] }),
      NotifyRegistrationStatus: () => ({}),
    };
    await serve(REGISTRATION_SOCKET, [[pluginregistration.Registration, registration]]);
  },
  'csi-provisioner': () => runSidecar('xfs-provisioner', provisioner, deleter),
  'csi-attacher': () => runSidecar('xfs-attacher', attacher),
};

void programs[process.argv[2]]();
