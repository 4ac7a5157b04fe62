import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { copyRepository, createProject, manifest, repository, run } from './project.js';

const importPaths = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `stowage${path.slice(1)}`);
const importAll = importPaths.map((path, i) => `export * as part${i} from '${path}';`).join('\n');
const ltsNode = process.env.STOWAGE_LTS_NODE;

let root;
const folder = (...names) => join(root, ...names);

async function installFromTarball() {
  await copyRepository(folder('clone'));
  await run(folder('clone'), 'npm', 'ci');
  expect(existsSync(folder('clone/dist')), '`npm ci` builds nothing').toBe(false);
  await mkdir(folder('clone/dist'));
  await writeFile(folder('clone/dist/stale.js'), '');
  const { stdout } = await run(folder('clone'), 'npm', 'pack', '--pack-destination', root);
  await rm(folder('clone'), { recursive: true });
  await createProject(folder('tarball'), folder(stdout.trim().split('\n').at(-1)));
}

async function installFromGit() {
  await copyRepository(folder('origin'));
  await createProject(folder('git'), `git+${pathToFileURL(folder('origin'))}`);
}

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'stowage-install-'));
  // Both must have ended before the folder is removed.
  const results = await Promise.allSettled([installFromTarball(), installFromGit()]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
});
afterAll(() => root && rm(root, { recursive: true, force: true }));

async function expectImportsToLoad(project, node) {
  const script = `for (const path of ${JSON.stringify(importPaths)})
    if (Object.keys(await import(path)).length > 0) console.log(path);`;
  const output = await run(project, node, '--input-type=module', '--eval', script);
  expect(output).toEqual({ stdout: `${importPaths.join('\n')}\n`, stderr: '' });
}

/** The tour exits with 0 only if it observed every step. */
async function expectTourToPass(project, ...command) {
  const { stdout, stderr } = await run(project, ...command, 'sandbox', '--once');
  expect(stdout).not.toBe('');
  expect(stderr).not.toMatch(/Warning/);
}

describe.concurrent.for(['tarball', 'git'])('installed from %s', (source) => {
  const bin = (name) => folder(source, 'node_modules/.bin', name);

  test.for(['stowage', 'stowage-ceph', 'stowage-resizer'])('has the program %s', async (name) => {
    const { stdout, stderr } = await run(folder(source), bin(name), '--help');
    expect(stdout + stderr).toContain(name);
  });

  test('has the kubectl plugin', async () => {
    const { stdout } = await run(folder(source), bin('kubectl-stowage'), '--help');
    expect(stdout).toContain('Usage: kubectl stowage');
  });

  test('loads every import path', () => expectImportsToLoad(folder(source), process.execPath));

  test('type-checks in a strict project, its own declarations too', async () => {
    const misuse = `import { parseQuantity } from 'stowage';
      // @ts-expect-error Would pass if the types were lost.
      parseQuantity(true);`;
    const compilerOptions = {
      strict: true,
      skipLibCheck: false,
      noEmit: true,
      module: 'NodeNext',
      target: 'ES2023',
      lib: ['ES2023'],
      types: ['node'],
    };
    await writeFile(folder(source, 'main.ts'), `${importAll}\n${misuse}`);
    await writeFile(folder(source, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    const tsc = join(repository, 'node_modules/typescript/bin/tsc');
    expect(await run(folder(source), process.execPath, tsc)).toEqual({ stdout: '', stderr: '' });
  });

  test('holds only a fresh build', async () => {
    const installed = folder(source, 'node_modules/stowage');
    const entries = (await readdir(installed)).filter((name) => name !== 'node_modules');
    expect(entries.sort()).toEqual(['LICENSE', 'README.md', 'dist', 'package.json']);
    const built = await readdir(join(installed, 'dist'), { recursive: true });
    expect(built.filter((file) => /^stale\.js$|\.test\./.test(file))).toEqual([]);
  });
});

test.concurrent('runs the tour', () =>
  expectTourToPass(folder('tarball'), folder('tarball/node_modules/.bin/stowage')),
);

test.concurrent('loads and runs the tour on the current Node LTS', async ({ skip }) => {
  skip(!ltsNode, 'STOWAGE_LTS_NODE does not name a node program');
  const program = folder('tarball/node_modules/stowage', manifest.bin.stowage);
  await expectImportsToLoad(folder('tarball'), ltsNode);
  await expectTourToPass(folder('tarball'), ltsNode, program);
});
