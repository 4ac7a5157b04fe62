import { CommanderError } from 'commander';
import { UserError } from '../../base/errors.js';
import { runCommand } from '../run.js';

const NAMESPACE_CURE = 'choose the namespace when you install';
const WAKE_CURE = 'choose waking when you install, so that it gets its rights';

/** Flags of `stowage run` that the rights or the probes depend on, each with what to do instead. */
export const reservedFlags: Readonly<Record<string, string>> = {
  '--controllers': 'choose the controllers when you install, so that they get their rights',
  '--usage-source': 'choose the source when you install, so that it gets its rights',
  '--wake-kubelet': WAKE_CURE,
  '--require-wake-policy': WAKE_CURE,
  '--mover-image': 'choose the mover’s image when you install',
  '--http-endpoint': 'drop it, because the probes use port 8080',
  '--namespace': NAMESPACE_CURE,
  '-n': NAMESPACE_CURE,
};

/** Refuses now what would make the pods crash later. It reads no file and starts nothing. */
export function checkRunFlags(ownFlags: readonly string[], extraArgs: readonly string[]): void {
  const [first] = extraArgs;
  if (first !== undefined && !first.startsWith('-')) {
    throw new UserError(`"${first}" is no flag of stowage run; separate controllers with commas`);
  }
  for (const [flag, cure] of Object.entries(reservedFlags)) {
    if (extraArgs.some((arg) => arg.split('=')[0] === flag)) {
      throw new UserError(`${flag} comes after --, but the manifests set it themselves; ${cure}`);
    }
  }
  try {
    runCommand()
      .helpOption(false)
      .exitOverride()
      .configureOutput({ writeErr: () => undefined })
      .action(() => undefined)
      .parse([...ownFlags, ...extraArgs], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    const cause = error.message.replace(/^error: /, '').replaceAll('\n', ' ');
    throw new UserError(`after --: ${cause}; see stowage run --help`);
  }
}
