import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const exclude = [
  '**/node_modules/**',
  'dist/**',
  'test/browser/**',
  'test/ceph/**',
  'test/node/**',
  'test/package/**',
];

export default defineConfig({
  // The soak takes these helpers from the build, which its unit tests must not need.
  resolve: { alias: { '#testing': fileURLToPath(new URL('src/testing', import.meta.url)) } },
  test: {
    // Generous, because tests wait for conditions: a deadline only ends a test that has failed.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    // One more than the cores of a small machine, since a test spends much of its time waiting.
    maxWorkers: 3,
    tags: [
      {
        name: 'long',
        description: 'Scale, endurance and slow repetitions, for `npm run test:long`.',
      },
    ],
    projects: [
      {
        extends: true,
        test: { name: 'unit', exclude: [...exclude, '**/*.cluster.test.ts'] },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['**/*.cluster.test.ts'],
          exclude,
          globalSetup: 'test/support/global-setup.ts',
        },
      },
    ],
  },
});
