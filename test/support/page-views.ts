// Made-up views for the page, for tests that need no cluster.
import { totalsOf } from '../../src/ui/view.js';

export const GI = 2 ** 30;

/** A bound and mounted claim of 10Gi, given as `namespace/name`. */
export function volumeAt(key, percent, fields = {}) {
  const [namespace, name] = key.split('/');
  const usage = percent !== undefined && {
    usedBytes: Math.ceil((percent * 10 * GI) / 100),
    sizeBytes: 10 * GI,
  };
  return {
    ...{ namespace, name, storageClass: 'fast', requestBytes: 10 * GI, capacityBytes: 10 * GI },
    ...{ state: 'Ok', reason: 'AtRest', needsAction: false, severity: 'Info' },
    ...{ phase: 'Bound', isMounted: true, ...usage, ...fields },
  };
}

export function concernAbout(key, fields = {}) {
  const [namespace, name] = key.split('/');
  const subject = { kind: 'Pod', namespace, name };
  const summary = `The pod ${name} cannot mount its volume.`;
  return { subject, reason: 'MountFailed', severity: 'Warning', summary, claims: [], ...fields };
}

export function viewWith({ volumes = [], concerns = [], waste = [], moves = [], ...head } = {}) {
  const empty = { drivers: [], replicas: [], gaps: [], policies: [], uncheckedWaste: [] };
  const gapsOf = { claims: [], drivers: [], policies: [] };
  const totals = totalsOf(volumes, waste);
  return { head: { ...empty, gapsOf, totals, ...head }, volumes, concerns, waste, moves };
}
