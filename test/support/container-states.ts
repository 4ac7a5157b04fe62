// The statuses that kubelet gives a container, with times counted back from `nowMs`.
import { timestamp } from '../../src/base/clock.js';

export function containerStates(nowMs) {
  const ago = (seconds) => timestamp(nowMs - seconds * 1000);
  const ended = (agoS, tookS = 1, more = {}) => ({
    terminated: {
      ...{ exitCode: 2, reason: 'Error', message: `E${ago(agoS)} no such flag`, ...more },
      ...{ startedAt: ago(agoS + tookS), finishedAt: ago(agoS) },
    },
  });
  const running = (forS, more = {}) => ({
    ...{ ready: true, restartCount: 0, state: { running: { startedAt: ago(forS) } } },
    ...more,
  });
  const waiting = (reason, more = {}) => ({
    ...{ ready: false, restartCount: 0, state: { waiting: { reason } } },
    ...more,
  });
  return {
    ...{ ago, ended, running, waiting },
    backingOff: (restartCount = 4) =>
      waiting('CrashLoopBackOff', { restartCount, lastState: ended(5) }),
    betweenCrashes: (restartCount = 5) => running(0, { restartCount, lastState: ended(40) }),
    justCrashed: (restartCount = 5) => ({ ready: false, restartCount, state: ended(0) }),
    /** A pod's status, given its containers' by name. */
    statusOf(containers, sinceS = 0) {
      const containerStatuses = Object.entries(containers).map(([name, it]) => ({
        ...{ name, image: 'disk:2', imageID: '' },
        ...it,
      }));
      const status = containerStatuses.every(({ ready }) => ready) ? 'True' : 'False';
      const conditions = [{ type: 'Ready', status, lastTransitionTime: ago(sinceS) }];
      return { phase: 'Running', conditions, containerStatuses };
    },
  };
}
