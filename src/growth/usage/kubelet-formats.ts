import { parseJson } from '../../base/json.js';
import { FIGURE_OF_GAUGE, fieldsOf, GAUGE_PREFIX, itemsOf } from './figures.js';
import { soundUsage, type Reading, type UsageByClaim } from './figures.js';
import { BadAnswerError } from './http.js';

const LONGEST_LINE = 2048;
const SAMPLE = /^(\w+)\{(.*)\} (\S+)/;

/** The claims in a kubelet's `/stats/summary`. Throws only if the text is no summary at all. */
export function parseSummary(text: string, nowMs: number): UsageByClaim {
  const { node, pods } = fieldsOf(parseJson(text));
  if (!node && !Array.isArray(pods)) {
    throw new BadAnswerError('/stats/summary answered with something other than a summary');
  }
  const volumes = itemsOf(pods).flatMap((pod) => itemsOf(fieldsOf(pod).volume));
  const readings = volumes.map(fieldsOf).flatMap((volume): Reading[] => {
    const { pvcRef, time, capacityBytes, availableBytes, usedBytes, inodes, inodesFree } = volume;
    if (!pvcRef) return [];
    const { namespace, name } = fieldsOf(pvcRef);
    const measuredAtMs = typeof time === 'string' ? Date.parse(time) : NaN;
    const figures = { capacityBytes, availableBytes, usedBytes, inodes, inodesFree };
    return [{ namespace, name, measuredAtMs, ...figures }];
  });
  return soundUsage(readings, nowMs);
}

/** The claims in a kubelet's `/metrics`. These carry no time, so they count as measured now. */
export function parseMetrics(text: string, nowMs: number): UsageByClaim {
  if (!/^(# (HELP|TYPE) |kubelet_)/m.test(text)) {
    throw new BadAnswerError('/metrics answered with something other than metrics');
  }
  const readings = new Map<string, Reading>();
  // A last line without its end may have lost digits: 1e+09 would pass for 1.
  const whole = text.slice(0, text.lastIndexOf('\n') + 1);
  for (const [line] of whole.matchAll(new RegExp(`^${GAUGE_PREFIX}.*`, 'gm'))) {
    if (line.length > LONGEST_LINE) continue;
    const [, gauge = '', labels = '', value] = SAMPLE.exec(line) ?? [];
    const figure = FIGURE_OF_GAUGE.get(gauge);
    if (!figure) continue;
    const namespace = /(?:^|,)namespace="([^"]*)"/.exec(labels)?.[1];
    const name = /(?:^|,)persistentvolumeclaim="([^"]*)"/.exec(labels)?.[1];
    const key = `${namespace}/${name}`;
    const reading = readings.get(key) ?? { namespace, name, measuredAtMs: nowMs };
    reading[figure] = value;
    readings.set(key, reading);
  }
  return soundUsage(readings.values(), nowMs);
}
