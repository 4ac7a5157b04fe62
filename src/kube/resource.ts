import { UserError } from '../base/errors.js';
import type { KubeObject, ObjectRef } from './object.js';

export interface ResourceOptions {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** Describes a kind to the client, and carries the type of its objects. */
export interface Resource<T extends KubeObject = KubeObject> extends ResourceOptions {
  readonly apiVersion: string;
  /** Never set: it only ties the descriptor to `T`. */
  readonly objectType?: T;
}

/**
 * Describes a kind whose CRD someone else writes. For your own, see `stowage/kinds`.
 *
 * @example
 * ```ts
 * import { defineResource, type KubeObject } from 'stowage';
 *
 * interface Certificate extends KubeObject {
 *   spec: { secretName: string };
 * }
 * const certificates = defineResource<Certificate>({
 *   group: 'cert-manager.io',
 *   version: 'v1',
 *   kind: 'Certificate',
 *   plural: 'certificates',
 *   namespaced: true,
 * });
 * ```
 */
export function defineResource<T extends KubeObject = KubeObject>({
  group,
  version,
  kind,
  plural,
  namespaced,
}: ResourceOptions): Resource<T> {
  const apiVersion = group ? `${group}/${version}` : version;
  return Object.freeze({ group, version, kind, plural, namespaced, apiVersion });
}

/** The name that RBAC and kubectl use, such as `daemonsets.apps`. */
export function resourceName({ plural, group }: ResourceOptions): string {
  return group ? `${plural}.${group}` : plural;
}

export function groupVersionPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

/** Without a namespace, the path covers all of them. */
export function collectionPath(resource: Resource, namespace?: string): string {
  const scope =
    resource.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : '';
  return `${groupVersionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export function objectPath(resource: Resource, ref: ObjectRef, subresource?: string): string {
  if (resource.namespaced && !ref.namespace) {
    throw new UserError(`${resource.kind} ${JSON.stringify(ref.name)} needs a namespace`);
  }
  const path = `${collectionPath(resource, ref.namespace)}/${segment(ref.name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

// An empty name would address the whole collection, and a delete would empty it.
function segment(name: string): string {
  if (!name || name === '.' || name === '..' || /[/%]/.test(name)) {
    throw new UserError(`${JSON.stringify(name)} is not a valid Kubernetes name`);
  }
  return encodeURIComponent(name);
}
