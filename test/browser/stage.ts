import { onTestFinished } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { parseQuantity } from '../../src/kube/quantity.js';
import * as kinds from '../../src/kube/resources.js';
import { bindClaim, staticVolume } from '../../src/testing/claims.js';
import { runPage } from '../../src/ui/page.js';
import { background, testClient } from '../support/cluster.js';
import { bundledAssets } from './chromium.js';

/** The real clock, but `skip` brings every timer nearer. */
function skippingClock() {
  const timers = new Set();
  let skippedMs = 0;
  const monotonic = () => systemClock.monotonic() + skippedMs;
  return {
    now: systemClock.now,
    monotonic,
    after(delayMs, callback) {
      const timer = { dueAt: monotonic() + delayMs, fire: () => (cancel(), callback()) };
      const cancelReal = systemClock.after(delayMs, timer.fire);
      const cancel = () => (cancelReal(), void timers.delete(timer));
      timers.add(timer);
      return cancel;
    },
    skip(ms) {
      skippedMs += ms;
      for (const timer of [...timers])
        if (timers.has(timer) && timer.dueAt <= monotonic()) timer.fire();
    },
  };
}

/** A namespace of the test's own, and the page's server for it. The test plays kubelet's figures. */
export async function stageIn(cluster) {
  const { client } = cluster;
  const namespace = await cluster.createNamespace();
  const usages = new Map();
  const clock = skippingClock();
  const source = {
    name: 'test',
    async collect({ report }) {
      for (const [name, usageNow] of usages)
        report(`${namespace}/${name}`, { ...usageNow(), measuredAtMs: Date.now() });
    },
  };
  const patchClaim = (name, patch, subresource = undefined) =>
    client.patch(kinds.persistentVolumeClaims, { namespace, name }, patch, { subresource });

  return {
    namespace,
    clock,
    patchClaim,
    /** @param percentOf A number, or a function that gives one at each measurement. */
    fill(name, percentOf) {
      const capacityBytes = parseQuantity('10Gi');
      usages.set(name, () => {
        const percent = typeof percentOf === 'number' ? percentOf : percentOf();
        const usedBytes = BigInt(Math.ceil((Number(capacityBytes) * percent) / 100));
        return { capacityBytes, availableBytes: capacityBytes - usedBytes };
      });
    },
    async createClaim(name, { size = '10Gi', ...metadata } = {}) {
      const volumeName = `${namespace}-${name}`;
      const { claim, volume } = staticVolume({
        claim: { namespace, name, ...metadata },
        volume: { name: volumeName },
        storageClassName: 'expandable',
        csi: { driver: 'none.example.com', volumeHandle: volumeName },
        size,
      });
      await client.create(kinds.persistentVolumes, volume);
      await bindClaim(client, claim);
      const bound = { status: { phase: 'Bound' } };
      await client.patch(kinds.persistentVolumes, volume.metadata, bound, {
        subresource: 'status',
      });
    },
    /** An object that is not in a namespace, and so must go when the test ends. */
    async createForTest(resource, object) {
      await client.create(resource, object);
      onTestFinished(() => client.delete(resource, object.metadata));
    },
    /** Gives the page's address. */
    serve({ connection } = cluster.controlPlane) {
      const own = testClient(connection, { clock });
      const options = { claims: { namespace }, port: 0, intervalMs: 200, assets: bundledAssets() };
      return new Promise((onListening) =>
        background({
          run: (signal) =>
            runPage(own, { ...options, sourceFor: () => source, onListening }, signal),
        }),
      );
    },
  };
}
