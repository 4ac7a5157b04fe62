// Usage, as root: npm run test:node [-- vitest arguments]
import { runIsolated } from './isolate.js';

const programs = ['psql', 'setfacl', 'setfattr', 'setcap', 'xfs_io', 'perl'];
await runIsolated({ config: 'test/node/vitest.config.js', programs });
