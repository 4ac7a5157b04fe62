import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { persistentVolumeClaims, pods } from '../../../../src/index.js';
import { volumeMoves } from '../../../../src/moves/resources.js';
import { Informer } from '../../../../src/runtime/informer.js';
import { run } from '../../processes.js';
import { MOVER_IMAGE } from '../../stowage.js';
import { CLAIM, POD, until } from '../workload.js';

/** The flags that keep what the mover keeps. */
const COPY = 'rsync -aHAXS --numeric-ids /source/ /target/ && sync -f /target';
/** Takes files out of the page cache, and leaves the rest of it alone. */
const FORGET = 'for file; do sync "$file"; dd if="$file" iflag=nocache count=0 status=none; done';

/** Kubelet mounts an attached volume only once it has reported it, which it does this often. */
const REPORT_PERIOD_MS = 10_200;

/**
 * Each gives milliseconds, and starts with none of the data in memory. `share`, from 0 to 1, is how far
 * into kubelet's period the workload is stopped.
 */
export function measurementsOf({ client }, disks, ledger, storage) {
  const { namespace, runs } = ledger;
  /** A start that has waited for a report, and so shows when those are. */
  let [reference] = runs;

  /** A volume is cached twice: as its files, and as the file behind its loop device. */
  async function dropCaches() {
    await ledger.onNode(`set -- part-*; ${FORGET}`);
    const { items } = await client.list(persistentVolumeClaims, { namespace });
    const volumes = await Promise.all(items.map(({ metadata }) => ledger.volume(metadata.name)));
    const files = volumes.map(({ spec }) => disks.get(spec.csi.volumeHandle).file);
    await run('sh', ['-c', FORGET, 'sh', ...files]);
  }

  /** From the client's last acknowledgement before `interrupt` to its first afterwards. */
  async function outage(share, interrupt) {
    await dropCaches();
    const passedMs = Date.now() - reference.firstAtMs + (1 - share) * REPORT_PERIOD_MS;
    await sleep(REPORT_PERIOD_MS - (passedMs % REPORT_PERIOD_MS));
    const count = runs.length;
    await interrupt();
    await ledger.untilRun(count + 1, 900_000);
    await ledger.untilReady();
    const [before, after] = runs.slice(count - 1);
    expect(after.found).toBeGreaterThanOrEqual(before.acknowledged);
    return {
      fromMs: before.lastAtMs,
      toMs: after.firstAtMs,
      ms: after.firstAtMs - before.lastAtMs,
    };
  }

  /** Runs `work` with an informer, since polling would add to the time. */
  async function watching(resource, work) {
    const stopping = new AbortController();
    const informer = new Informer(client, resource, { namespace });
    void informer.run(stopping.signal);
    await informer.whenSynced(stopping.signal);
    return work(informer).finally(() => stopping.abort());
  }

  async function read() {
    await dropCaches();
    const script = 'start=$(date +%s%3N); cat part-* >/dev/null; echo $(($(date +%s%3N) - start))';
    return Number(await ledger.onNode(script));
  }

  async function restart(share) {
    const { ms } = await outage(share, () => client.delete(pods, { namespace, name: POD }));
    reference = runs.at(-1);
    return ms;
  }

  /** The workload comes back on its old volume, so no time goes to giving it the new one. */
  async function stopAndCopy(share) {
    const metadata = { namespace, name: 'copy' };
    const resources = { requests: { storage } };
    const spec = { accessModes: ['ReadWriteOnce'], storageClassName: 'new', resources };
    await client.create(persistentVolumeClaims, { metadata, spec });
    await until(async () => expect((await ledger.claim('copy')).status.phase).toBe('Bound'));
    const scale = (count) => ledger.kubectl('scale', 'sts/app', `--replicas=${count}`);
    const { ms } = await watching(pods, (informer) => {
      const when = (holds) => new Promise((done) => informer.subscribe(() => holds() && done()));
      const find = (name) => informer.get(`${namespace}/${name}`);
      const ending = () => find('copy')?.status.containerStatuses?.[0].state.terminated;
      return outage(share, async () => {
        await Promise.all([when(() => !find(POD)), scale(0)]);
        await Promise.all([when(ending), client.create(pods, copierPod(metadata))]);
        expect(ending()).toMatchObject({ exitCode: 0 });
        await scale(1);
      });
    });
    await ledger.kubectl('delete', 'pod/copy', 'pvc/copy');
    return ms;
  }

  /** Also gives the part of the outage that each phase had. */
  async function move(share) {
    const { storageClassName } = (await ledger.claim()).spec;
    const otherClass = storageClassName === 'old' ? 'new' : 'old';
    await ledger.startMove({ storageClassName: otherClass, cutover: 'Manual', keepOldFor: '1h' });
    await ledger.untilMove({ reason: 'CutoverIsManual' }, 900_000);
    const starts = [];
    const { fromMs, toMs, ms } = await watching(volumeMoves, (informer) => {
      informer.subscribe(({ object: { status } }) => {
        if (status.phase !== starts.at(-1)?.[0]) starts.push([status.phase, Date.now()]);
      });
      return outage(share, () => ledger.editMove({ cutover: 'Automatic' }));
    });
    await ledger.editMove({ keepOldFor: '1s' });
    await ledger.untilMove({ phase: 'Completed' });
    await ledger.kubectl('delete', 'volumemove/move');

    const phases = {};
    for (const [index, [phase, startMs]] of starts.entries()) {
      const partMs = Math.min(starts[index + 1]?.[1] ?? toMs, toMs) - Math.max(startMs, fromMs);
      if (partMs > 0) phases[phase] = (phases[phase] ?? 0) + partMs;
    }
    return { ms, phases };
  }

  return { read, restart, stopAndCopy, move };
}

function copierPod(metadata) {
  const claims = Object.entries({ source: CLAIM, target: metadata.name });
  const container = {
    name: 'copy',
    image: MOVER_IMAGE,
    command: ['sh', '-c', COPY],
    securityContext: { runAsUser: 0 },
    volumeMounts: claims.map(([name]) => ({ name, mountPath: `/${name}` })),
  };
  const spec = {
    nodeName: 'n1',
    restartPolicy: 'Never',
    containers: [container],
    volumes: claims.map(([name, claimName]) => ({ name, persistentVolumeClaim: { claimName } })),
  };
  return { metadata, spec };
}
