// Runs Stowage on a real control plane, in turn with a floor and with the peers that
// STOWAGE_PEER_RESIZER and STOWAGE_PEER_CEPH name. It needs Linux. STOWAGE_LTS_NODE names the
// Node of Stowage's image, if this is another.
// Usage: npm run bench [-- [--runs N] [--count N] [BENCHMARK...]]
import { parseArgs } from 'node:util';
import { agent } from './agent.js';
import { drivers, profiles } from './ceph.js';
import { handover } from './handover.js';
import { describeNode } from './image.js';
import { inspect } from './inspect.js';
import { limit } from './limit.js';
import { policies } from './policies.js';
import { reports } from './reports.js';
import { backlog, memory, resizes } from './resizes.js';
import { scale } from './scale.js';
import { usage } from './usage.js';

const benchmarks = {
  resizes,
  backlog,
  memory,
  limit,
  handover,
  profiles,
  drivers,
  usage,
  policies,
  reports,
  agent,
  scale,
  inspect,
};

function refuse(message) {
  console.error(message);
  process.exit(1);
}

function readArguments() {
  const options = { runs: { type: 'string' }, count: { type: 'string' } };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
const numbers = Object.entries(values).map(([name, text]) =>
  /^[1-9]\d*$/.test(text)
    ? [name, Number(text)]
    : refuse(`--${name} takes a whole number above zero, not "${text}".`),
);
const unknown = positionals.find((name) => !Object.hasOwn(benchmarks, name));
if (unknown) {
  refuse(`There is no benchmark "${unknown}"; choose from ${Object.keys(benchmarks).join(', ')}.`);
}
console.log(`Stowage runs on ${describeNode()}.`);
// So that the contenders are stopped too.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
for (const name of positionals.length > 0 ? positionals : Object.keys(benchmarks)) {
  await benchmarks[name](Object.fromEntries(numbers));
}
