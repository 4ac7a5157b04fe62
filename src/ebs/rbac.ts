import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { kindOf } from '../drivers/manifests/kinds.js';
import { familyRules, keeperRules, sharedDriverRules } from '../drivers/rbac.js';
import { rolloutRules } from '../drivers/rollout/rbac.js';
import { renderEbsDriver } from './render.js';
import { ebsDrivers } from './resources.js';

const spec = { node: { enableMetrics: true, serviceMonitor: {} } };
const renderedKinds = new Set(renderEbsDriver({ spec, hasSnapshots: true }).map(kindOf));

const reads = sharedDriverRules
  .map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => /^(get|list|watch)$/.test(verb)) }))
  .filter(({ verbs }) => verbs.length > 0);

/** What `EbsOperator` needs in all namespaces. It can write only the kinds that it renders, and what a staged rollout needs. */
export const ebsClusterRules: readonly PolicyRule[] = [
  ...familyRules(ebsDrivers),
  ...keeperRules([...renderedKinds]),
  ...reads,
  ...rolloutRules,
];
