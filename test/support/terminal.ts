import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { shellWord } from '../../src/base/text.js';
import { programPath } from './programs.js';

/** Starts `stowage` on a real pseudo-terminal, which util-linux's `script` provides. */
export function startOnTerminal(args) {
  const command = [process.execPath, programPath('stowage'), ...args].map(shellWord).join(' ');
  const child = spawn('script', ['--quiet', '--return', '-c', `exec ${command}`, '/dev/null'], {
    env: { ...process.env, SHELL: '/bin/sh' },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return {
    screen: () => screen,
    type: (keys) => child.stdin.write(keys),
    /** The exit code. */
    exited: once(child, 'close').then(([code]) => code),
  };
}
