import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { UserError } from '../../base/errors.js';
import { nearest, quote } from '../../base/text.js';
import { builtInOwners } from './built-in.js';
import { claimOwners } from './resources.js';

/** `PLURAL.GROUP`, without the wildcards and subresources that RBAC would accept. */
export const RESOURCE_NAME = /^([a-z][a-z0-9-]*)\.([a-z0-9]([a-z0-9.-]*[a-z0-9])?)$/;

export const WRITE_VERBS = ['get', 'patch'] as const;

function rule({ group, plural }: { group: string; plural: string }, verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources: [plural], verbs };
}

/** What every installation needs to tell that an operator grows its claims by itself. */
export const ownerReadRules: PolicyRule[] = [
  rule(claimOwners, ['list', 'watch']),
  ...[...builtInOwners.values()].flatMap(({ resource, volumes, claimsOnlyIf, autoscaler }) => [
    ...(claimsOnlyIf || volumes?.some((it) => it.growsItselfIf) ? [rule(resource, ['get'])] : []),
    ...(autoscaler ? [rule(autoscaler.resource, ['list'])] : []),
  ]),
];

/**
 * What `owners: Update` needs for these built-in rows, or resources of the user's own rows. A row
 * that writes only claims needs nothing.
 * @throws UserError for any other name.
 */
export function ownerWriteRules(names: readonly string[]): PolicyRule[] {
  return names.flatMap((name) => {
    const builtIn = builtInOwners.get(name);
    if (builtIn?.writes === 'Claims') return [];
    const [, plural, group] = RESOURCE_NAME.exec(name) ?? [];
    const resource = plural && group ? { plural, group } : builtIn?.resource;
    if (!resource) throw unknownOwner(name);
    return [rule(resource, [...WRITE_VERBS])];
  });
}

function unknownOwner(name: string): UserError {
  const known = [...builtInOwners.keys()];
  const meant = nearest(name, known);
  const cure = meant
    ? `did you mean "${meant}"?`
    : `give PLURAL.GROUP for a ClaimOwner's resource, or one of ${known.join(', ')}`;
  return new UserError(`there is no owner ${quote(name)}; ${cure}`);
}
