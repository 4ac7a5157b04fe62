import { spread } from '../../bench/report.js';

const PARTS = {
  Evicting: 'Evicting, until the pod is gone',
  Finishing: 'Finishing, the last copy',
  Verifying: 'Verifying, the comparison',
  Switching: 'Switching, until the claim is bound',
  Releasing: 'Releasing, the end of the hold',
  Keeping: 'then, until the workload writes',
};

export function describeDowntime(gibibytes, samples) {
  const line = (title, timeOf) => `${title}: ${spread(samples.map(timeOf))}`;
  return [
    `\nThe downtime for ${gibibytes} GiB (${samples.length} samples)`,
    line('A move', ({ move }) => move.ms),
    ...Object.entries(PARTS).map(([phase, title]) =>
      line(`  ${title}`, ({ move }) => move.phases[phase] ?? 0),
    ),
    line('Stopping first and copying, with no comparison', ({ stopAndCopy }) => stopAndCopy),
    line('The floor', ({ read, restart }) => read + restart),
    line('  one read of the source', ({ read }) => read),
    line('  the pod’s restart', ({ restart }) => restart),
  ];
}
