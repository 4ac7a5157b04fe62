import { defineConfig } from 'vitest/config';
import base from '../../bench/vitest.config.js';

export default defineConfig({
  test: { ...base.test, include: ['test/node/moves/bench/downtime.ts'] },
});
