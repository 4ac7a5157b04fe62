import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import type { Loss } from './loss.js';

/** The rights that `live` grants and `desired` does not, however either groups them. */
export function rightLosses(live: readonly PolicyRule[], desired: readonly PolicyRule[]): Loss[] {
  const covers = (list: readonly string[] | undefined, item: string): boolean =>
    Array.isArray(list) && (list.includes(item) || list.includes('*'));
  return live.flatMap(({ apiGroups = [], resources = [], nonResourceURLs = [], ...rule }) => {
    const near = desired.filter(
      ({ resourceNames: names }) =>
        !names?.length || rule.resourceNames?.every((name) => names.includes(name)),
    );
    const targets = [
      ...apiGroups.flatMap((group) =>
        resources.map((name) => ({
          name,
          rules: near.filter((it) => covers(it.apiGroups, group) && covers(it.resources, name)),
        })),
      ),
      ...nonResourceURLs.map((name) => ({
        name,
        rules: near.filter((it) => covers(it.nonResourceURLs, name)),
      })),
    ];
    return targets.flatMap(({ name, rules }) =>
      rule.verbs
        .filter((verb) => !rules.some(({ verbs }) => covers(verbs, verb)))
        .map((verb) => ({ path: `rules[${verb} ${name}]`, type: 'Dropped' as const })),
    );
  });
}
