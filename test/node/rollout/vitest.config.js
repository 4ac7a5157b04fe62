import { defineConfig } from 'vitest/config';
import base from '../vitest.config.js';

export default defineConfig({
  test: {
    ...base.test,
    include: ['test/node/rollout/*.node.test.ts'],
    // Each test starts from the version that the one before has left.
    bail: 1,
    reporters: ['verbose'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 180_000, interval: 250 } },
  },
});
