import type { LogLevel } from '../base/logger.js';
import { cacheOf } from './caches.js';
import {
  ClientProfileMappingReconciler,
  ClientProfileReconciler,
  ClientProfileReplicationReconciler,
  DriverReconciler,
} from './reconcilers.js';
import { operatorConfigs } from './resources.js';
import { configRefOf, type CephSettings } from './settings.js';
import type { ControllerFactory } from '../operator/term.js';

/** @param setLogLevel Told the level that the OperatorConfig asks for, if any. */
export function cephControllers(
  settings: CephSettings,
  setLogLevel: (level: LogLevel | undefined) => void,
): ControllerFactory[] {
  const followVerbosity: ControllerFactory = (runtime) => {
    const { log } = runtime;
    const { namespace, name } = configRefOf(settings);
    const configs = cacheOf(runtime, operatorConfigs, { namespace });
    return {
      async run(signal) {
        let known: number | undefined;
        const unsubscribe = configs.informer.subscribe(() => {
          const verbosity = configs.informer.get({ namespace, name })?.spec?.log?.verbosity;
          if (verbosity === known) return;
          known = verbosity;
          const level = verbosity === undefined ? undefined : verbosity > 0 ? 'debug' : 'info';
          setLogLevel(level);
          if (level) log[level]({ verbosity }, 'the OperatorConfig sets the log level');
        });
        await configs.watch.run(signal).finally(unsubscribe);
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
