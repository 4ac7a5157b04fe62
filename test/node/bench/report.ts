const STEPS = {
  reported: 'the agent has reported it',
  raised: 'the request is raised',
  handedOver: 'the resizer has handed over',
  woken: 'the pod is annotated',
  grown: 'df shows more',
};

export function spread(milliseconds) {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
  return `median ${seconds(median)}, best ${seconds(sorted[0])}, worst ${seconds(sorted.at(-1))}`;
}

/** Each sample has the time of its `start`, and of the steps that it took. */
export function describeResizes(title, samples) {
  const total = spread(samples.map(({ start, grown }) => grown - start));
  const steps = Object.keys(STEPS).filter((step) => samples.every((it) => it[step]));
  const lines = steps.map((step, index) => {
    const times = samples.map((it) => it[step] - it[steps[index - 1] ?? 'start']);
    return `  then, until ${STEPS[step]}: ${spread(times)}`;
  });
  return [`${title}, until df shows more (${samples.length} samples): ${total}`, ...lines];
}

const paceOf = ({ writtenMiB, seconds }) => writtenMiB / seconds;
/** Otherwise the machine held the writer back, and its rate was not put to the test. */
const keptPace = (run) => paceOf(run) >= 0.95 * run.rate;

function describeRun(run) {
  const { fullAt, grownAt, seconds, trace } = run;
  const leastFree = Math.min(...trace.map(({ size, used }) => size - used)) / 2 ** 20;
  return [
    fullAt ? 'ENOSPC' : `at least ${leastFree.toFixed(0)} MiB free`,
    `${grownAt.length} resizes in ${seconds.toFixed(1)} s`,
    `last size ${(trace.at(-1).size / 2 ** 30).toFixed(1)} GiB`,
    ...(fullAt || keptPace(run) ? [] : [`the machine gave only ${paceOf(run).toFixed(1)} MiB/s`]),
  ].join(', ');
}

/** A rate counts if every writer at that rate, or a lower one, kept its pace and found room. */
export function describeWriters(runs) {
  const failed = runs.filter((run) => run.fullAt || !keptPace(run));
  const ceiling = Math.min(...failed.map(({ rate }) => rate));
  const passed = runs.map(({ rate }) => rate).filter((rate) => rate < ceiling);
  const fastest = passed.length > 0 ? `${Math.max(...passed)} MiB/s` : 'none of these';
  const lines = runs.map((run) => `  ${run.rate} MiB/s: ${describeRun(run)}`);
  return [`The fastest steady writer that never met ENOSPC: ${fastest}`, ...lines];
}

export const describeTrace = (run) => [
  `The chart's writer, at ${run.rate} MiB/s: ${describeRun(run)}`,
];
