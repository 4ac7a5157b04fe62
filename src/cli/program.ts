import { Command } from 'commander';
import { version } from '../base/version.js';
import { agentCommand } from './agent.js';
import { crdsCommand } from './crds.js';
import { explainCommand } from './explain.js';
import { growCommand } from './grow.js';
import { diffCommand } from './diff.js';
import { renderCommand } from './render.js';
import { importCommand } from './import.js';
import { installCommand } from './install.js';
import { moveCommand } from './move.js';
import { rolloutCommand } from './rollout.js';
import { runCommand } from './run.js';
import { sandboxCommand } from './sandbox.js';
import { statusCommand } from './status.js';
import { uiCommand } from './ui.js';
import { wasteCommand } from './waste.js';

export function createProgram(): Command {
  return new Command('stowage')
    .description('A storage operator for Kubernetes: it installs CSI drivers and grows volumes.')
    .version(version)
    .addCommand(runCommand())
    .addCommand(agentCommand())
    .addCommand(crdsCommand())
    .addCommand(installCommand())
    .addCommand(explainCommand())
    .addCommand(statusCommand())
    .addCommand(wasteCommand())
    .addCommand(growCommand())
    .addCommand(moveCommand())
    .addCommand(rolloutCommand())
    .addCommand(uiCommand())
    .addCommand(importCommand())
    .addCommand(renderCommand())
    .addCommand(diffCommand())
    .addCommand(sandboxCommand());
}
