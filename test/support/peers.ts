import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { Client, credentials } from '@grpc/grpc-js';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder } from './credentials.js';
import { spawnForTest } from './programs.js';

/** The path of the real external-resizer. Without one the test of this `context` is skipped. */
export function requireResizer(context) {
  const path = process.env.STOWAGE_PEER_RESIZER;
  if (!path) context.skip('set STOWAGE_PEER_RESIZER to the path of a csi-resizer program');
  return path;
}

/** The Lease on which external-resizer elects for a driver. */
export const resizerLeaseName = (driver) =>
  `external-resizer-${driver.name.replace(/[^a-zA-Z0-9-]/g, '-')}`;

/** Starts external-resizer, which is killed when the test ends. It listens on no port. */
export function startResizer(path, { kubeconfig, driver, args = [] }) {
  return startPeer(path, [
    `--kubeconfig=${kubeconfig}`,
    `--csi-address=${driver.address}`,
    ...args,
  ]);
}

/** The path of csi-driver-host-path. Without one the test of this `context` is skipped. */
export function requireHostpath(context) {
  const path = process.env.STOWAGE_PEER_HOSTPATH;
  if (!path) context.skip('set STOWAGE_PEER_HOSTPATH to the path of a hostpathplugin program');
  return path;
}

/** Starts csi-driver-host-path for one test, with its socket and state in a temporary folder. */
export async function startHostpath(path, args = []) {
  const { root } = scratchFolder();
  const address = join(root, 'csi.sock');
  const state = join(root, 'state');
  await startPeer(path, [
    `--endpoint=unix://${address}`,
    `--statedir=${state}`,
    '--nodeid=test',
    ...args,
  ]);
  await expect.poll(() => existsSync(address)).toBe(true);
  return {
    name: 'hostpath.csi.k8s.io',
    address,
    /** Creates a volume, which is an empty folder, and gives its id. */
    provision: (name, bytes) => createVolume(address, name, bytes),
    /** The size in the driver's own records. */
    sizeOf(id) {
      const { Volumes } = JSON.parse(readFileSync(join(state, 'state.json'), 'utf8'));
      return BigInt(Volumes.find(({ VolID }) => VolID === id).VolSize);
    },
  };
}

/** Encoded by field number, because Stowage's copy of the CSI protocol has no `CreateVolume`. */
async function createVolume(address, name, bytes) {
  const { LengthDelimited, Varint } = WireType;
  const field = (number, content) =>
    new BinaryWriter().tag(number, LengthDelimited).bytes(content).finish();
  const firstInteger = (value) => new BinaryWriter().tag(1, Varint).int64(value).finish();
  const mountedByOneWriter = Buffer.concat([field(2, Buffer.of()), field(3, firstInteger(1))]);
  const request = Buffer.concat([
    field(1, Buffer.from(name)),
    field(2, firstInteger(bytes)),
    field(3, mountedByOneWriter),
  ]);
  const client = new Client(`unix://${address}`, credentials.createInsecure());
  onTestFinished(() => client.close());
  const asIs = (message) => message;
  const call = promisify(client.makeUnaryRequest.bind(client));
  const answer = await call('/csi.v1.Controller/CreateVolume', asIs, asIs, request);
  const volume = readField(answer, 1);
  return Buffer.from(readField(volume, 2)).toString();
}

function readField(message, wanted) {
  const reader = new BinaryReader(message);
  for (;;) {
    const [number, type] = reader.tag();
    if (number === wanted) return reader.bytes();
    reader.skip(type);
  }
}

/** Starts a program, which is killed when the test ends. */
export async function startPeer(path, flags, env = {}) {
  const program = spawnForTest(path, flags, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(program.child, 'spawn');
  return {
    get log() {
      return program.stderr;
    },
    stop: program.stop,
  };
}
