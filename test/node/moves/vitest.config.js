import { defineConfig } from 'vitest/config';
import base from '../vitest.config.js';

export default defineConfig({
  test: {
    ...base.test,
    include: ['test/node/moves/*.node.test.ts'],
    reporters: ['verbose'],
    // A mover is killed while it runs, which is easy to miss on a crowded machine.
    maxConcurrency: 8,
    testTimeout: 1_200_000,
    hookTimeout: 600_000,
  },
});
