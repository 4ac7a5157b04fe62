// Usage, as root: npm run test:moves [-- vitest arguments]
import { runIsolated } from '../isolate.js';

await runIsolated({ config: 'test/node/moves/vitest.config.js' });
