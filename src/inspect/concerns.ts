import { worstFirst } from './chain/trouble.js';
import type { DriverView, Overview, Severity, Subject, TroubleView } from './views.js';

/** One thing that needs action. */
export interface Concern {
  /** Missing if it is about the operator or its settings. */
  readonly subject?: Subject;
  readonly reason: string;
  readonly severity: Severity;
  readonly summary: string;
  /** The names of the claims that have a part in it. */
  readonly claims: readonly string[];
}

const SILENT_REPLICAS: Concern = {
  reason: 'ReplicasSilent',
  severity: 'Warning',
  summary: 'No replica of the operator renews its Lease. Read why its pods do not run.',
  claims: [],
};

/**
 * All that needs action, worst first. `status` exits with 2 if there is any, and the page lists
 * them. Among equals, the operator and the drivers come first, as they may be the cause of the rest.
 */
export function concernsOf({ replicas, growth, drivers, troubles }: Overview): Concern[] {
  const isSilent = replicas.length > 0 && !replicas.some(({ isLive }) => isLive);
  return [
    ...(isSilent ? [SILENT_REPLICAS] : []),
    ...drivers.filter(({ needsAction }) => needsAction).map(ofDriver),
    ...(growth?.problems ?? []).map(({ reason, message }): Concern => {
      return { reason, severity: 'Warning', summary: message, claims: [] };
    }),
    ...troubles.map(ofTrouble),
  ].sort(worstFirst);
}

function ofDriver({ kind, namespace, name, health, reason, message }: DriverView): Concern {
  const severity = health === 'Unavailable' ? 'Critical' : 'Warning';
  const summary = message || `The driver is ${health.toLowerCase()}.`;
  return { subject: { kind, namespace, name }, reason, severity, summary, claims: [] };
}

function ofTrouble({ kind, namespace, name, ...trouble }: TroubleView): Concern {
  return { subject: { kind, namespace, name }, ...trouble };
}
