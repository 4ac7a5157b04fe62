// Bundles each program of src/cli/bin, which starts faster and in less memory than loose modules.
// Usage: node scripts/bundle.js [output folder]
import { rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const outdir = process.argv[2] ?? 'dist/bin';

/**
 * Importing one of Node's modules evaluates all of its lazy exports. For `node:http` that loads the
 * whole of `fetch`. Requiring it loads only what is used.
 */
const requireBuiltins = {
  name: 'require-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

rmSync(`${outdir}/chunks`, { recursive: true, force: true });
await build({
  entryPoints: ['src/cli/bin/*.ts'],
  outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: 'warning',
  plugins: [requireBuiltins],
  // Bundled CommonJS dependencies still require Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
await build({
  entryPoints: ['web/index.html', 'web/page.tsx', 'web/page.css'],
  outdir: `${outdir}/ui`,
  loader: { '.html': 'copy' },
  bundle: true,
  format: 'esm',
  minify: true,
  logLevel: 'warning',
});
// So that the folder also runs by itself, as in the image.
writeFileSync(`${outdir}/package.json`, '{ "type": "module" }\n');
