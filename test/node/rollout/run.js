// Usage, as root: npm run test:rollout [-- vitest arguments]
import { runIsolated } from '../isolate.js';

await runIsolated({ config: 'test/node/rollout/vitest.config.js' });
