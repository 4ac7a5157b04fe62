import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, inject, onTestFinished, vi } from 'vitest';
import { createLogger } from '../../src/base/logger.js';
import { Client } from '../../src/kube/client.js';
import { namespaces } from '../../src/kube/resources.js';
import { createRuntime } from '../../src/runtime/runtime.js';
import { startControlPlane } from '../../src/testing/control-plane.js';
import { installCrds } from '../../src/testing/install-crds.js';

export const uniqueName = (prefix) => `${prefix}-${randomBytes(4).toString('hex')}`;

/** Whether the Kubernetes under test is this minor version, such as `1.32`, or a later one. */
export const kubeIsAtLeast = (version) =>
  inject('kubeVersion').localeCompare(version, 'en', { numeric: true }) >= 0;

/** Skips the test, given its context, where Kubernetes is too old to have `feature`. */
export function skipBefore({ skip }, version, feature) {
  skip(!kubeIsAtLeast(version), `${feature} needs Kubernetes ${version}`);
}

/** One control plane for a test file. Its members are there from the first `beforeAll` on. */
export function useCluster(options = {}) {
  let controlPlane;
  beforeAll(async () => {
    controlPlane = await startControlPlane(options);
  });
  afterAll(() => controlPlane?.stop());

  return {
    get controlPlane() {
      return controlPlane;
    },
    get client() {
      return controlPlane.client;
    },
    async createNamespace(name = uniqueName('test')) {
      await controlPlane.client.create(namespaces, { metadata: { name } });
      return name;
    },
    installCrds: (...crds) => installCrds(controlPlane.client, crds),
  };
}

/** Like `expect.poll`, for hooks, where that is not available. Gives the first truthy result. */
export async function eventually(probe) {
  return vi.waitFor(
    async () => {
      const result = await probe();
      expect(result).toBeTruthy();
      return result;
    },
    { timeout: 45_000, interval: 25 },
  );
}

/** A logger whose entries are kept in its `lines`. */
export function recordingLogger() {
  const lines = [];
  const destination = { write: (line) => lines.push(JSON.parse(line)) };
  return { lines, log: createLogger({ level: 'debug', destination }) };
}

/** A client of its own, closed when the test ends. */
export function testClient(connection, options = {}) {
  const client = new Client(connection, options);
  onTestFinished(() => client.close());
  return client;
}

/** A runtime on a client of its own, with its log entries in `logs`. */
export function testRuntime(connection, { fence = undefined, ...clientOptions } = {}) {
  const { lines, log } = recordingLogger();
  const runtime = createRuntime({ client: testClient(connection, clientOptions), log, fence });
  onTestFinished(() => runtime.events.close(0));
  return { ...runtime, logs: lines };
}

/** Runs `runnable` until `stop()` or the end of the test. Both throw what `run` threw. */
export function background(runnable) {
  const controller = new AbortController();
  const ended = runnable.run(controller.signal);
  ended.catch(() => undefined);
  const stop = () => {
    controller.abort();
    return ended;
  };
  onTestFinished(stop);
  return { stop, ended };
}
