import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/node/*.node.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Each file starts a cluster on the same addresses.
    fileParallelism: false,
    maxConcurrency: 16,
    testTimeout: 300_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 90_000, interval: 250 } },
  },
});
