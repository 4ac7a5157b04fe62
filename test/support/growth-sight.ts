import type { Coverage, Sight } from '../../src/inspect/planning/forecast.js';
import { NOW } from './growth-facts.js';

/** By default everything was read. */
export function coverageOf(parts: Partial<Coverage> = {}): Coverage {
  return {
    policies: true,
    classes: true,
    claimOwners: true,
    capacities: true,
    allClaims: true,
    allUsage: true,
    peersIn: () => true,
    quotasIn: () => true,
    ...parts,
  };
}

/** What a command has seen. By default that is an empty cluster. */
export function sightOf(parts: Partial<Sight> = {}): Sight {
  return {
    nowMs: NOW,
    policies: [],
    claims: [],
    classes: [],
    observedOf: () => ({}),
    ownerOf: () => ({ state: {}, isWhole: true }),
    coverage: coverageOf(),
    ...parts,
  };
}
