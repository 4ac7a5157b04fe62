import { SELECTED_NODE } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { Placement } from '../sidecars.js';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** The zone of each node. */
export const ZONES: Readonly<Record<string, string>> = {
  'simulated-a1': 'zone-a',
  'simulated-a2': 'zone-a',
  'simulated-b1': 'zone-b',
  'simulated-b2': 'zone-b',
};

export const NODE_NAMES = Object.keys(ZONES);

/** It has a volume still, but no node any more. */
const EMPTY_ZONE = 'zone-c';
/** The claim whose volume is there. */
const STRANDED_CLAIM = 'search/data-opensearch-2';

/** A volume is made in the zone of the node that the scheduler has chosen. */
export const placeInZone: Placement = (claim) => {
  const nodeName = claim.metadata.annotations?.[SELECTED_NODE] ?? '';
  const zone = keyOf(claim) === STRANDED_CLAIM ? EMPTY_ZONE : ZONES[nodeName];
  if (!zone) return undefined;
  const matchExpressions = [{ key: ZONE_LABEL, operator: 'In', values: [zone] }];
  return { required: { nodeSelectorTerms: [{ matchExpressions }] } };
};
