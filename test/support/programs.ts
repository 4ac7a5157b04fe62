import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { spawnProgram } from '../../src/testing/run-program.js';

export const programPath = (name) => join(inject('programs'), `${name}.js`);

/** Starts any program, which is killed when the test ends. */
export function spawnForTest(path, args, options = {}) {
  const program = spawnProgram(path, args, options);
  onTestFinished(() => program.stop('SIGKILL'));
  return program;
}

/** Starts a Node program, which is killed when the test ends. It finds no cluster by itself. */
export function startProgram(path, args, { env = {}, ...options } = {}) {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, ...inherited } = process.env;
  const program = spawnForTest(process.execPath, [path, ...args], {
    env: { ...inherited, KUBECONFIG: '/nonexistent/kubeconfig', ...env },
    ...options,
  });
  return Object.assign(program, {
    /** The JSON lines of standard error. */
    logs: () =>
      program.stderr
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.startsWith('{'))
        .map((line) => JSON.parse(line)),
  });
}

export const startStowage = (args, options = {}) =>
  startProgram(programPath('stowage'), args, options);

/** Runs a command to its end. */
export const runStowage = (args, options = {}) => startStowage(args, options).exited;
