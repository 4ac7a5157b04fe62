import { sleep } from '../base/clock.js';
import { messageOf, UserError } from '../base/errors.js';
import type { Runnable } from '../base/runnable.js';
import { admissionPolicies, admissionPolicyBindings } from '../kube/admission.js';
import { clusterRoleBindings } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { WAKE_PODS } from './installation.js';

const RECHECK_MS = 60_000;

/**
 * Notices when the installation's right to patch pods stands without its admission policy.
 * `kubectl apply` leads to that on Kubernetes 1.29: it refuses the policy, and applies the rest.
 */
export class WakeGuard implements Runnable {
  readonly #runtime: Runtime;
  #look: Promise<void> | undefined;
  /** Why the latest look found no guard. */
  #fault: string | undefined;
  #isGuarded = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Throws unless the policy is there. It asks the API server only while that is in doubt. */
  async check(signal: AbortSignal): Promise<void> {
    if (!this.#isGuarded) await this.#refresh(signal);
    if (this.#fault !== undefined) throw new UserError(this.#fault);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, log, metrics } = this.#runtime;
    const unpublish = metrics.gauge(
      {
        name: 'stowage_kubelet_wake_unguarded',
        help: 'Whether waking is off because its admission policy is missing.',
      },
      () => [{ value: Number(this.#fault !== undefined) }],
    );
    while (!signal.aborted) {
      await this.#refresh(signal).catch((error: unknown) => {
        if (error === signal.reason) return;
        log.warn({ error: messageOf(error) }, 'cannot check the admission policy for waking');
      });
      await sleep(clock, RECHECK_MS, signal);
    }
    unpublish();
  }

  #refresh(signal: AbortSignal): Promise<void> {
    return (this.#look ??= this.#lookNow(signal).finally(() => (this.#look = undefined)));
  }

  async #lookNow(signal: AbortSignal): Promise<void> {
    const fault = await this.#findFault(signal);
    if (fault !== undefined && fault !== this.#fault) {
      const { events, log } = this.#runtime;
      const { apiVersion, kind } = clusterRoleBindings;
      const message = `Waking kubelet is off: ${fault}.`;
      log.error({ cause: fault }, 'waking kubelet is off');
      events.record(
        { apiVersion, kind, metadata: { name: WAKE_PODS } },
        { type: 'Warning', reason: 'KubeletWakeUnguarded', message },
      );
    }
    this.#fault = fault;
    this.#isGuarded = fault === undefined;
  }

  async #findFault(signal: AbortSignal): Promise<string | undefined> {
    const { client } = this.#runtime;
    const ref = { name: WAKE_PODS };
    if (!(await client.serves(admissionPolicies, { signal }))) {
      await client.delete(clusterRoleBindings, ref, { signal });
      return `this cluster has no ${admissionPolicies.kind} to limit the right to patch pods, so Stowage has deleted its ClusterRoleBinding ${WAKE_PODS}; upgrade to Kubernetes 1.30, or install with --no-wake-kubelet`;
    }
    for (const resource of [admissionPolicies, admissionPolicyBindings]) {
      if (await client.find(resource, ref, { signal })) continue;
      return `the ${resource.kind} ${WAKE_PODS}, which limits the right to patch pods, is missing; apply the installation again`;
    }
    return undefined;
  }
}
