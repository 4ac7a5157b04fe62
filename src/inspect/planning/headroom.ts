import type { Clock } from '../../base/clock.js';
import { headroomQueriesOf, type HeadroomAnswer } from '../../growth/backend/headroom.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import type { PrometheusOptions } from '../../growth/usage/prometheus-client.js';
import type { Gap } from '../collection.js';

/** The policies' headroom, as this command's own Prometheus flags show it. */
export class HeadroomAnswers {
  readonly #clock: Clock;
  readonly #prometheus: PrometheusOptions | undefined;
  #answers = new Map<string, HeadroomAnswer>();

  constructor(clock: Clock, prometheus: PrometheusOptions | undefined) {
    this.#clock = clock;
    this.#prometheus = prometheus;
  }

  /** Nothing if the query could not be asked from here, which says nothing of the operator. */
  readonly answerTo = (query: string): HeadroomAnswer | undefined => {
    const answer = this.#answers.get(query);
    const isUnasked =
      answer && 'problem' in answer && ['Failed', 'NotAsked'].includes(answer.problem);
    return isUnasked ? undefined : answer;
  };

  gapOf({ metadata, spec: { headroom } }: GrowthPolicy): Gap | undefined {
    if (!headroom || this.answerTo(headroom.query)) return undefined;
    const answer = this.#answers.get(headroom.query);
    const error = answer && 'error' in answer ? answer.error : undefined;
    const why = this.#prometheus
      ? (error ?? 'no answer yet')
      : 'give --prometheus-url to ask its query';
    return { what: `the headroom of the GrowthPolicy ${metadata.name}`, why };
  }

  async ask(policies: readonly GrowthPolicy[], signal: AbortSignal): Promise<void> {
    const queries = headroomQueriesOf(policies);
    if (!this.#prometheus || queries.length === 0) return;
    const { HeadroomReader } = await import('../../growth/backend/headroom-reader.js');
    const reader = new HeadroomReader({ clock: this.#clock }, this.#prometheus, { maxAgeMs: 0 });
    const asked = queries.map(async (it) => [it, await reader.ask(it, signal)] as const);
    this.#answers = new Map(await Promise.all(asked).finally(() => reader.close()));
  }
}
