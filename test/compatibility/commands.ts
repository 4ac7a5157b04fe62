import { join } from 'node:path';
import { startProgram } from '../support/programs.js';

/** Starts `[program, ...arguments]` from a folder of bundled programs. */
export const start = (programs, [name, ...args], options = {}) =>
  startProgram(join(programs, `${name}.js`), args, options);

/** What a command prints. It must succeed. */
export async function outputOf(programs, command) {
  const { code, stdout, stderr } = await start(programs, command).exited;
  if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}: ${stderr}`);
  return stdout;
}
