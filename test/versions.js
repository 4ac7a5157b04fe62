// Runs whatever meets a control plane on each supported version of Kubernetes, and sums up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { Command, Option } from 'commander';
import { KUBERNETES_VERSIONS, kubernetesVersion } from '../dist/testing/programs/versions.js';

/** The arguments of npm for each suite. */
const SUITES = {
  tour: ['start', '--', '--once'],
  cluster: ['test', '--', '--project=cluster'],
  long: ['run', 'test:long'],
  browser: ['run', 'test:browser'],
  package: ['run', 'test:package'],
  chaos: ['run', 'chaos', '--', '--short', '--seed=3'],
  node: ['run', 'test:node'],
  ceph: ['run', 'test:ceph'],
};
/** Vitest's count of tests, or a suite's word that it lacks what it needs. */
const SUMMARY_LINE = /^\s*(Tests +\d.*|Skipped:[^.\n]*)/gm;

const command = new Command('npm run test:versions --')
  .argument('[versions...]', `such as 1.31 (default: ${KUBERNETES_VERSIONS.join(' ')})`)
  .addOption(new Option('--only <suites...>', 'run only these suites').choices(Object.keys(SUITES)))
  .parse();
const { only: suites = Object.keys(SUITES) } = command.opts();
const versions = command.args.length > 0 ? command.args.map(releaseOf) : KUBERNETES_VERSIONS;

const results = [];
for (const version of versions) {
  for (const suite of suites) results.push(await run(version, suite));
}
console.table(results);
process.exitCode = results.some(({ result }) => result === 'FAILED') ? 1 : 0;

function releaseOf(asked) {
  try {
    return kubernetesVersion({ STOWAGE_KUBE_VERSION: asked });
  } catch (error) {
    return command.error(error.message);
  }
}

async function run(version, suite) {
  console.log(`\n=== Kubernetes ${version}: npm ${SUITES[suite].join(' ')}`);
  const startedMs = performance.now();
  const npm = spawn('npm', SUITES[suite], {
    env: { ...process.env, STOWAGE_KUBE_VERSION: version },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let output = '';
  npm.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  npm.stdout.pipe(process.stdout);
  const [code] = await once(npm, 'close');
  const summary = [...stripVTControlCharacters(output).matchAll(SUMMARY_LINE)].at(-1)?.[1] ?? '';
  const success = summary.startsWith('Skipped') ? 'skipped' : 'passed';
  const seconds = Math.round((performance.now() - startedMs) / 1000);
  return { version, suite, result: code === 0 ? success : 'FAILED', seconds, summary };
}
