import type { Metrics } from '../../base/metrics.js';
import { findCondition, type Condition } from '../../runtime/conditions.js';

const TYPES = ['Available', 'Progressing', 'Degraded'];

/** Publishes three series for each driver of a kind, until the returned function is called. */
export function publishDriverConditions(
  metrics: Metrics,
  kind: string,
  drivers: () => { name: string; conditions: readonly Condition[] | undefined }[],
): () => void {
  return metrics.gauge(
    {
      name: 'stowage_driver_condition',
      help: '1 while this condition of a driver is True, else 0.',
      labelNames: ['kind', 'name', 'type'],
    },
    () =>
      drivers().flatMap(({ name, conditions }) =>
        TYPES.map((type) => ({
          labels: { kind, name, type },
          value: Number(findCondition(conditions, type)?.status === 'True'),
        })),
      ),
  );
}
