// How long a workload is down while its volume is moved, on a real node.
// Usage, as root: npm run bench:moves [-- --help]
import { Command, InvalidArgumentError } from 'commander';
import { runIsolated } from '../../isolate.js';

function parseSizes(text) {
  const sizes = text.split(',').map(Number);
  if (sizes.every((size) => size >= 0.125 && Number.isFinite(size))) return sizes;
  throw new InvalidArgumentError('Give numbers from 0.125 up, with commas between them.');
}

function parseRuns(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above zero.');
}

const program = new Command('npm run bench:moves --')
  .option('--sizes <sizes>', 'GiB of data; the disk needs twice the largest', parseSizes, [1, 10])
  .option('--runs <count>', 'how often each is measured', parseRuns, 3)
  .parse();

process.env.STOWAGE_BENCH = JSON.stringify(program.opts());
await runIsolated({ config: 'test/node/moves/bench/vitest.config.js', args: [] });
