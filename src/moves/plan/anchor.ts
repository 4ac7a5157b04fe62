// An idle pod that keeps both volumes attached and staged while the workload stops. Without it, the last
// copy would wait for kubelet's next report, or for a cloud to attach a disk. It can only read.
import { timestamp } from '../../base/clock.js';
import { pods } from '../../kube/resources.js';
import { moverPodOf } from '../mover-pod.js';
import { isAnchor, moverStateOf } from '../mover-state.js';
import { hasLasted, type Situation } from './facts.js';
import { whyNoMover } from './movers.js';
import { wait, type MovePlan } from './steps.js';

const START_PATIENCE_MS = 20_000;

/** It only saves time, so the move goes on without one that is refused or slow. */
export function planAnchor(situation: Situation): MovePlan | undefined {
  const { move, status, movers, nowMs, moverImage: image } = situation;
  const { mover: settings, anchoredAt } = status;
  if (!settings?.canCopyLive || !settings.nodeName || whyNoMover(situation)) return undefined;
  if (!anchoredAt) {
    const object = moverPodOf(move, { task: 'anchor', image, settings, mountsSource: true });
    return {
      type: 'act',
      steps: [{ type: 'create', resource: pods, object, mayFail: true }],
      change: { anchoredAt: timestamp(nowMs) },
    };
  }
  const isStarting = movers.filter(isAnchor).some((it) => moverStateOf(it).outcome === 'Starting');
  if (!isStarting || hasLasted(situation, START_PATIENCE_MS, anchoredAt)) return undefined;
  return wait('MoverStarting', 'Both volumes are being mounted, to keep the downtime short.');
}
