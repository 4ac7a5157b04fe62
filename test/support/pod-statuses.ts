// What kubelet reports of a pod with one container.

export const running = (ready, more = {}) => ({
  phase: 'Running',
  conditions: [
    { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: '2026-01-01T00:00:00Z' },
  ],
  containerStatuses: [{ name: 'driver', image: 'x', imageID: '', ready, restartCount: 0, ...more }],
});
export const CRASHING = running(false, {
  restartCount: 3,
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: { terminated: { exitCode: 2, reason: 'Error', message: 'starting\nno such flag\n' } },
});
