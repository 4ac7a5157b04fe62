import { member } from '../base/json.js';
import type { Manifest } from '../kube/yaml/documents.js';

/** What becomes of an object that Helm would handle apart from the release. */
export interface HookFate {
  /** Such as `pre-install`. */
  readonly events: readonly string[];
  readonly fate: 'test' | 'left out' | 'kept';
}

const RUNS_ONCE = ['Job', 'Pod'];
const SERVES_A_JOB = /^(ServiceAccount|ConfigMap|(Cluster)?Role(Binding)?)$/;

function wordsOf(object: Manifest, annotation: string): string[] {
  const text = member(member(object.metadata, 'annotations'), annotation);
  const words = typeof text === 'string' ? text.toLowerCase().split(',') : [];
  return words.map((word) => word.trim()).filter(Boolean);
}

/**
 * The hooks among the objects. Stowage runs none. One is kept only if Helm would create it at
 * installation and then leave it there for the driver, as with a generated certificate.
 */
export function hooksAmong(objects: readonly Manifest[]): Map<Manifest, HookFate> {
  const hooks = objects
    .map((object) => ({ object, events: wordsOf(object, 'helm.sh/hook') }))
    .filter(({ events }) => events.length > 0);
  const isTest = (events: string[]): boolean => events.every((event) => event.startsWith('test'));
  const isInstall = (event: string): boolean => event.endsWith('-install');
  const jobEvents = hooks.flatMap((it) => (RUNS_ONCE.includes(it.object.kind) ? it.events : []));
  return new Map(
    hooks.map(({ object, events }) => {
      // A Job that runs only at other times, such as an uninstaller, has hooks of its own.
      const hasJob = jobEvents.some((event) => isInstall(event) || events.includes(event));
      const stays =
        events.some(isInstall) &&
        !wordsOf(object, 'helm.sh/hook-delete-policy').includes('hook-succeeded') &&
        !RUNS_ONCE.includes(object.kind) &&
        !(hasJob && SERVES_A_JOB.test(object.kind));
      return [object, { events, fate: isTest(events) ? 'test' : stays ? 'kept' : 'left out' }];
    }),
  );
}
