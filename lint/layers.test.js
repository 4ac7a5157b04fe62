import { join } from 'node:path';
import { expect, test } from 'vitest';
import { layerFaultsIn } from '../test/support/layers.js';

const src = join(import.meta.dirname, '../src');
const faultsOf = (file, text) => layerFaultsIn(src, join(src, file), text);

test.each([
  ['ebs/a.ts', "import '../drivers/sync/keeper.js'"],
  ['ebs/preview.ts', "import '../preview/intent.js'"],
  ['inspect/a.ts', "import { planGrowth } from '../growth/plan/plan.js'"],
  ['inspect/a.ts', "import type { Grower } from '../growth/grower.js'"],
  ['cli/a.ts', "import '../ceph/controllers.js'"],
])('%s may have: %s', (file, text) => {
  expect(faultsOf(file, text)).toEqual([]);
});

test.each([
  ['unknown/a.ts', 'export {}', 'Give src/unknown a feature.ts'],
  ['kube/a.ts', "import '../runtime/apply.js'", 'may import only: base.'],
  ['drivers/a.ts', "export * from '../ebs/names.js'", 'may import only'],
  ['ebs/a.ts', "await import('../ceph/settings.js')", 'may import only'],
  ['ebs/a.ts', "import '../preview/intent.js'", 'may import only'],
  ['sandbox/a.ts', "import '../cli/main.js'", 'may import only'],
  ['inspect/a.ts', "import '../ceph/settings.js'", 'may import only'],
  [
    'inspect/a.ts',
    "import { raiseRequest } from '../claims/raise.js'",
    'only pure parts of claims',
  ],
  ['inspect/a.ts', "import '../expansion/index.js'", 'only pure parts of expansion'],
  ['ceph/explanation/a.ts', "import '../driver/reconciler.js'", 'only pure parts of ceph'],
])('%s may not have: %s', (file, text, message) => {
  expect(faultsOf(file, text)).toEqual([expect.stringContaining(message)]);
});
