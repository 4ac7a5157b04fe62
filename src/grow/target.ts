// How `stowage grow` and `stowage move` are told which claims are meant.
import { UserError } from '../base/errors.js';
import { nearest } from '../base/text.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { formatSelector, parseSelector } from '../kube/selectors.js';
import { listIfAllowed, type Scope } from './scope.js';

export const CLAIM = /^(pvcs?|persistentvolumeclaims?)$/i;
export const SET = /^(sts|statefulsets?)(\.(v1\.)?apps)?$/i;
export const NAME = /^[a-z\d][\w.-]{0,252}$/i;

/** Reads `KIND/NAME` or `KIND NAME`, and gives the words that follow. */
export function splitTarget(
  first: string,
  others: readonly string[],
): { kind: string; name: string; rest: string[] } {
  const [, kind = first, joinedName] = /^([^/]*)\/(.*)$/s.exec(first) ?? [];
  const [name = '', ...rest] = joinedName === undefined ? others : [joinedName, ...others];
  return { kind, name, rest };
}

export function selectorOf(text: string): string {
  const selector = formatSelector(parseSelector(text));
  // An unset variable in a script must not select the whole namespace.
  if (!selector) throw new UserError('the selector is empty: write it like -l app=db');
  return selector;
}

export function noMatch(namespace: string, selector: string): UserError {
  return new UserError(
    `no claim in namespace ${namespace} matches ${selector}: check the labels, or give the namespace with -n`,
  );
}

export async function getNamed<T extends KubeObject>(
  scope: Scope,
  resource: Resource<T>,
  name: string,
): Promise<T> {
  const { client, namespace, signal } = scope;
  const found = await client.find(resource, { namespace, name }, { signal });
  if (found) return found;
  const names = (await listIfAllowed(scope, resource))?.map(({ metadata }) => metadata.name);
  const near = nearest(name, names ?? []);
  const cure = near ? `did you mean ${near}?` : 'check the name, or give its namespace with -n';
  throw new UserError(`namespace ${namespace} has no ${resource.kind} ${name}: ${cure}`);
}
