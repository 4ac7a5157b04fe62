import type { LogLevel } from '../base/logger.js';
import { whenAborted } from '../base/signals.js';
import type { ControllerFactory } from '../operator/term.js';
import { CephCaches } from './caches.js';
import { DriverReconciler } from './driver/reconciler.js';
import { ClientProfileMappingReconciler } from './profiles/mapping-reconciler.js';
import { ClientProfileReconciler } from './profiles/profile-reconciler.js';
import { ClientProfileReplicationReconciler } from './profiles/replication-reconciler.js';
import { operatorConfigs } from './resources.js';
import { configRefOf, type CephSettings } from './settings.js';

/** @param setLogLevel Told the level that the OperatorConfig asks for, if any. */
export function cephControllers(
  settings: CephSettings,
  setLogLevel: (level: LogLevel | undefined) => void,
): ControllerFactory[] {
  const followVerbosity: ControllerFactory = (runtime) => {
    const { log } = runtime;
    const ref = configRefOf(settings);
    const caches = new CephCaches(runtime, settings, [operatorConfigs]);
    return {
      async run(signal) {
        let known: number | undefined;
        const unsubscribe = caches.of(operatorConfigs, ref.namespace).subscribe(() => {
          const verbosity = caches.get(operatorConfigs, ref)?.spec?.log?.verbosity;
          if (verbosity === known) return;
          known = verbosity;
          const level = verbosity === undefined ? undefined : verbosity > 0 ? 'debug' : 'info';
          setLogLevel(level);
          if (level) log[level]({ verbosity }, 'the OperatorConfig sets the log level');
        });
        await caches.during(whenAborted, signal).finally(unsubscribe);
      },
    };
  };
  return [
    followVerbosity,
    (runtime) => new DriverReconciler(runtime, settings),
    (runtime) => new ClientProfileReconciler(runtime, settings),
    (runtime) => new ClientProfileReplicationReconciler(runtime, settings),
    (runtime) => new ClientProfileMappingReconciler(runtime, settings),
  ];
}
