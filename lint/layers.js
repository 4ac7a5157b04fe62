// Says which folder of src/ may import which. docs/architecture.md gives the reasons.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { impurityOf } from './purity.js';

const shared = ['kube', 'runtime', 'claims', 'leases', 'operator', 'reports'];

/**
 * What each folder may import, besides `base`. From those under `pure`, it may import no I/O,
 * but for the files under `readers`, which write nothing.
 */
const layers = {
  base: {},
  kube: {},
  csi: {},
  kinds: { imports: ['kube'] },
  reports: { imports: ['kube'] },
  agent: { imports: ['kube', 'runtime', 'reports'] },
  mover: {},
  wake: { imports: ['kube', 'runtime', 'claims'] },
  runtime: { imports: ['kube'] },
  claims: { imports: ['kube', 'runtime'] },
  leases: { imports: ['kube', 'runtime'] },
  operator: { imports: ['kube', 'runtime', 'leases'] },
  testing: { imports: ['kube', 'runtime', 'claims', 'csi'], pure: ['mover'] },
  expansion: { imports: [...shared, 'csi'] },
  grow: { imports: ['kube', 'runtime', 'claims', 'wake', 'expansion', 'growth'] },
  move: { imports: ['kube', 'runtime', 'claims', 'grow', 'moves'], pure: ['growth'] },
  preview: { imports: ['kube', 'runtime', 'drivers', 'features'] },
  import: { imports: ['kube'], pure: ['drivers'] },
  install: {
    imports: ['kube', 'feature', 'features'],
    pure: ['leases', 'drivers', 'growth', 'wake'],
  },
  inspect: {
    imports: ['kube', 'runtime', 'reports', 'features'],
    pure: ['claims', 'leases', 'expansion', 'drivers', 'growth', 'moves'],
    readers: ['growth/owners/read.ts', 'growth/backend/headroom-reader.ts'],
  },
  ui: { imports: ['kube', 'inspect'], pure: ['claims', 'growth'] },
  sandbox: {
    imports: [...shared, 'expansion', 'drivers', 'growth', 'moves', 'features', 'testing', 'ui'],
  },
  cli: { importsAll: true },
  // The files at the top of src/.
  feature: { importsAll: true },
  features: { importsAll: true },
  index: { imports: shared },
};

/** A folder with a `feature.ts` needs no entry above. Its file's name says what it plugs into. */
function featureLayer(folder, pathInFolder) {
  if (pathInFolder.startsWith('explanation')) {
    return { imports: ['kube', 'runtime', 'inspect'], pure: [folder, 'claims', 'drivers'] };
  }
  const imports = [...shared, 'drivers', 'feature'];
  if (basename(pathInFolder).includes('preview')) imports.push('preview');
  if (pathInFolder.startsWith('installation')) imports.push('install', 'agent', 'wake');
  if (folder !== 'moves') return { imports };
  // A move must know what growth would do to the new volume.
  return { imports: [...imports, 'mover'], pure: ['growth'], readers: ['growth/owners/read.ts'] };
}

export function layersRule(src) {
  const placeOf = (file) => {
    const [first, ...rest] = relative(src, file).split(sep);
    return { folder: first.replace(/\.ts$/, ''), path: rest.join('/') };
  };
  const create = (context) => {
    const { folder, path } = placeOf(context.filename);
    const isFeature = existsSync(join(src, folder, 'feature.ts'));
    const layer = isFeature ? featureLayer(folder, path) : layers[folder];
    if (!layer) {
      const message = `Give src/${folder} a feature.ts, or an entry in lint/layers.js.`;
      return { Program: (node) => context.report({ node, message }) };
    }
    const { imports = [], pure = [], readers = [], importsAll } = layer;

    const check = (node) => {
      const specifier = node.source?.value;
      if (importsAll || !specifier?.startsWith('.')) return;
      const target = resolve(dirname(context.filename), specifier.replace(/\.js$/, '.ts'));
      const other = placeOf(target).folder;
      if (readers.some((file) => join(src, file) === target)) return;
      if (pure.includes(other)) {
        const isGuarded = (file) => !['base', ...imports].includes(placeOf(file).folder);
        const cause = node.importKind !== 'type' && impurityOf(target, isGuarded);
        if (!cause) return;
        const where = relative(src, cause.file);
        const message = `Import only pure parts of ${other}, but ${where} imports ${cause.specifier}.`;
        context.report({ node, message });
      } else if (![folder, 'base', ...imports].includes(other)) {
        const message = `This file may import only: ${['base', ...imports, ...pure].join(', ')}.`;
        context.report({ node, message });
      }
    };
    return {
      'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': check,
    };
  };
  return { create };
}
