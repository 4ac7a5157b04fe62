import { pods } from 'stowage';
import { isMoving } from '../check/disks.js';
import { isProbe, isStagedPlugin, nodeOf, versionOf } from '../check/rollouts.js';
import { keepEditing } from '../users/edits.js';

const LONG_AGO = '2026-01-01T00:00:00Z';

/** Gives the drivers' pods a status. No scheduler binds them, so the simulated nodes never see them. */
export function runDriverPods({ client, history }, defer) {
  function startAll() {
    const all = history.list('Pod').filter((pod) => !isMoving(pod));
    const waiting = all.filter(({ spec, status }) => !spec.nodeName && status.phase === 'Pending');
    return Promise.all(
      waiting.map((pod) => {
        const { metadata } = pod;
        const status = isProbe(pod) ? probeStatus(pod, all) : runningStatus(pod);
        const patch = { metadata: { uid: metadata.uid }, status };
        return status && client.patch(pods, metadata, patch, { subresource: 'status' });
      }),
    );
  }
  const stopping = new AbortController();
  const running = keepEditing({ edit: startAll, pauseMs: 100, atOnce: 2 }, stopping.signal);
  defer(() => (stopping.abort(), running));
}

function probeStatus(probe, all) {
  const plugin = all.find((it) => isStagedPlugin(it) && nodeOf(it) === nodeOf(probe));
  return plugin && { phase: versionOf(plugin).startsWith('good') ? 'Succeeded' : 'Failed' };
}

function runningStatus(pod) {
  const ready = !versionOf(pod).startsWith('crash');
  const state = ready
    ? { running: { startedAt: LONG_AGO } }
    : { waiting: { reason: 'CrashLoopBackOff' } };
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: LONG_AGO }],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      ...{ name, image, imageID: '', ready, state },
      restartCount: ready ? 0 : 1,
    })),
  };
}
