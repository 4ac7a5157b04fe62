import { shellWord } from '../base/text.js';
import { isForbidden, isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';

const BATCH_SIZE = 8;

/** Where the command works. */
export interface Scope {
  readonly client: Client;
  readonly namespace: string;
  /** The flags that make a suggested command reach the same cluster. */
  readonly clusterWords: readonly string[];
  /** What starts this program. Default: `stowage`. */
  readonly programWords?: readonly string[];
  readonly signal: AbortSignal;
}

export interface EditScope extends Scope {
  readonly dryRun: boolean;
}

/** Undefined if the caller may not list the kind, and empty if the cluster lacks it. */
export async function listIfAllowed<T extends KubeObject>(
  { client, namespace, signal }: Scope,
  resource: Resource<T>,
): Promise<T[] | undefined> {
  try {
    return (await client.list(resource, { namespace, signal })).items;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    if (isNotFound(error)) return [];
    throw error;
  }
}

export async function findIfAllowed<T extends KubeObject>(
  { client, namespace, signal }: Scope,
  resource: Resource<T>,
  name: string,
): Promise<T | 'Forbidden' | undefined> {
  try {
    return await client.find(resource, { namespace, name }, { signal });
  } catch (error) {
    if (isForbidden(error)) return 'Forbidden';
    throw error;
  }
}

/**
 * Calls `work` for a few items at a time, and yields the results in order. After a failure it starts
 * no more, but yields what did succeed before it throws, so that no write goes unreported.
 */
export async function* inBatches<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) {
    const results = await Promise.allSettled(items.slice(start, start + BATCH_SIZE).map(work));
    for (const result of results) if (result.status === 'fulfilled') yield result.value;
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
}

export function commandLine({ clusterWords }: Scope, words: readonly string[]): string {
  return [...words, ...clusterWords].map(shellWord).join(' ');
}

/** A `stowage` command for the same namespace and cluster. */
export function stowageCommand(scope: Scope, ...words: string[]): string {
  return commandLine(scope, [
    ...(scope.programWords ?? ['stowage']),
    ...words,
    '-n',
    scope.namespace,
  ]);
}
