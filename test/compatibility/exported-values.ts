import { execFileSync } from 'node:child_process';

const SCRIPT = `
  for (const path of process.argv.slice(1)) {
    for (const [name, value] of Object.entries(await import(path))) {
      console.log(path, 'exports the', typeof value, name);
    }
  }`;

/** What Node itself finds at these import paths, for a program in `folder`. */
export function exportedValues(folder, paths) {
  const args = ['--input-type=module', '--eval', SCRIPT, ...paths];
  return execFileSync(process.execPath, args, { cwd: folder, encoding: 'utf8' }).trim().split('\n');
}
