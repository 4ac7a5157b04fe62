#!/usr/bin/env node
import { asKubectlPlugin, fromKubectlArgs, PLUGIN_NAME } from '../kubectl-plugin.js';
import { runMain } from '../main.js';
import { createProgram } from '../program.js';

await runMain(PLUGIN_NAME, () =>
  asKubectlPlugin(createProgram()).parseAsync(fromKubectlArgs(process.argv.slice(2)), {
    from: 'user',
  }),
);
