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
export const EMPTY_ZONE = 'zone-c';
