import { STOWAGE_API } from '../../base/api-group.js';
import { FORCE_REMOVAL } from '../../drivers/sync/state.js';
import { referenceTitled } from '../../drivers/workloads/references.js';
import { step, type Step } from '../claim/finding.js';
import { rolloutStep, rolloutSteps, stagingOf } from '../rollout/staging.js';
import type { DriverFacts } from './facts.js';
import { workloadViewOf } from './workload-view.js';

const OPERATOR_PODS = ['-l', 'app.kubernetes.io/name=stowage'];

/** A kubectl command, with each word quoted for a shell if it needs that. */
export function kubectlStep(why: string, words: readonly string[]): Step {
  return step(why, 'kubectl', ...words);
}

/** What to run next about a driver in this state. Pure. */
export function stepsFor(reason: string, facts: DriverFacts): Step[] {
  const { explainer, object, status, workloads, replicas } = facts;
  const { name, namespace } = object.metadata;
  const { kind, group } = explainer.resource;
  // Another group's kind, such as Driver, may have namesakes.
  const type = kind.toLowerCase() + (group === STOWAGE_API.group ? '' : `.${group}`);
  const self = [type, name, ...(namespace ? ['-n', namespace] : [])];
  const home = replicas.find(({ isLive }) => isLive)?.namespace;
  const operator =
    home === undefined || explainer.hasOtherOperators
      ? kubectlStep('Find the operator, and see whether it runs', [
          'get',
          'deployments',
          '-A',
          ...(explainer.hasOtherOperators ? [] : OPERATOR_PODS),
        ])
      : kubectlStep('Read the operator’s log', ['logs', '-n', home, ...OPERATOR_PODS, '--tail=50']);
  const unfinished = workloads
    .map(workloadViewOf)
    .filter(
      ({ desired, updated, available }) => Math.min(updated, available) < Math.max(desired, 1),
    )
    .map((it) => [`${it.kind.toLowerCase()}/${it.name}`, '-n', it.namespace]);
  const describe = kubectlStep('See its conditions and Events', ['describe', ...self]);

  switch (reason) {
    case 'Healthy':
      return [];
    case 'NoOperator':
    case 'NotHandled':
    case 'ChangePending':
      return [operator];
    case 'Unmanaged':
    case 'Removed': {
      const patch = JSON.stringify({ spec: { managementState: 'Managed' } });
      return [
        kubectlStep('To have Stowage run it again', [
          'patch',
          ...self,
          '--type=merge',
          '-p',
          patch,
        ]),
      ];
    }
    case 'RemovalBlocked':
      return [
        kubectlStep('See which volumes still need it', [
          'get',
          'pv',
          '-o',
          'custom-columns=NAME:.metadata.name,DRIVER:.spec.csi.driver,CLAIM:.spec.claimRef.name',
        ]),
        kubectlStep('Only if those volumes need never be mounted or deleted again, force it', [
          'annotate',
          ...self,
          `${FORCE_REMOVAL}=true`,
        ]),
      ];
    case 'MissingObjects':
      return (status.missing ?? []).flatMap((title) => {
        const missing = referenceTitled(title);
        if (!missing) return describe;
        const get = ['get', missing.kind.toLowerCase(), '-n', missing.namespace];
        return kubectlStep(`Create the ${title}, or name one that exists`, get);
      });
    case 'RollingOut':
      // A staged rollout has its own steps, and kubectl refuses to follow its DaemonSets.
      if (rolloutSteps(facts).length > 0) return [];
      if (stagingOf(facts).isStaged) return [rolloutStep('status', facts)];
      return unfinished.map((it) =>
        kubectlStep('Follow the rollout', ['rollout', 'status', ...it]),
      );
    case 'Unavailable':
    case 'ProgressDeadlineExceeded':
      return unfinished.length > 0
        ? unfinished.map((it) =>
            kubectlStep('See why its pods are not available', ['describe', ...it]),
          )
        : [describe];
    case 'InvalidSetting':
    case 'ImageSetMissing':
      return [kubectlStep('Correct the setting, if it is the driver’s own', ['edit', ...self])];
    default:
      return [describe];
  }
}
