import type { GrowthFacts } from '../../src/growth/plan/plan.js';
import type { GrowthPolicy, GrowthPolicySpec } from '../../src/growth/policy/policy.js';
import type { Usage } from '../../src/growth/usage/usage.js';
import { parseQuantity } from '../../src/kube/quantity.js';

export const NOW = Date.parse('2026-03-01T12:00:00Z');

export function policyOf(spec: Partial<GrowthPolicySpec> = {}, name = 'databases'): GrowthPolicy {
  return { metadata: { name }, spec: { limit: '1Ti', ...spec } };
}

/** A sound measurement, taken now. */
export function usageOf(size: string, free: string, more: Partial<Usage> = {}): Usage {
  const [capacityBytes, availableBytes] = [parseQuantity(size), parseQuantity(free)];
  const usedBytes = capacityBytes - availableBytes;
  return { capacityBytes, availableBytes, usedBytes, measuredAtMs: NOW, ...more };
}

export interface Scene extends Partial<GrowthFacts> {
  readonly size?: string;
  readonly request?: string;
  readonly free?: string;
  readonly spec?: Partial<GrowthPolicySpec>;
  readonly annotations?: Record<string, string>;
}

/** By default a bound claim of 100Gi with 5Gi free, under a policy with all defaults. */
export function factsOf(scene: Scene = {}): GrowthFacts {
  const { size = '100Gi', request = size, free = '5Gi', spec, annotations, ...facts } = scene;
  return {
    claim: {
      metadata: { name: 'data', creationTimestamp: '2026-01-01T00:00:00Z', annotations },
      spec: { storageClassName: 'fast', resources: { requests: { storage: request } } },
      status: { phase: 'Bound', capacity: { storage: size } },
    },
    storageClass: {
      metadata: { name: 'fast', annotations: { 'resize.topolvm.io/enabled': 'true' } },
      provisioner: 'csi.example.com',
      allowVolumeExpansion: true,
    },
    policy: policyOf(spec),
    usage: usageOf(size, free),
    nowMs: NOW,
    ...facts,
  };
}
