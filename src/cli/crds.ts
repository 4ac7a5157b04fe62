import { Command } from 'commander';
import type { Feature } from '../feature.js';
import { crdsOf, features } from '../features.js';
import { controllersOption } from './controllers.js';

export function crdsCommand(): Command {
  return new Command('crds')
    .description('Print the CustomResourceDefinitions')
    .addOption(controllersOption('whose kinds to print (default: all)'))
    .addHelpText('after', '\nExample:\n  stowage crds | kubectl apply -f -')
    .action(async ({ controllers = features }: { controllers?: readonly Feature[] }) => {
      const { printManifests } = await import('./print.js');
      printManifests(await crdsOf(controllers));
    });
}
