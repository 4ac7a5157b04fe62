import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/compatibility/recording/*.record.ts'],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    maxWorkers: 1,
  },
});
