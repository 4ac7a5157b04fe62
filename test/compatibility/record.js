// Builds a released commit of this repository, runs it, and keeps what it did under
// test/fixtures/releases. Usage: node test/compatibility/record.js COMMIT_OR_TAG
import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const [release] = process.argv.slice(2);
if (!/^\w[\w.-]*$/.test(release ?? '')) {
  console.error('Usage: node test/compatibility/record.js COMMIT_OR_TAG');
  process.exit(1);
}

const run = (program, args, options) =>
  execFileSync(program, args, { stdio: 'inherit', ...options });

const checkout = realpathSync(mkdtempSync(join(tmpdir(), 'stowage-release-')));
try {
  run('git', ['archive', `--output=${join(checkout, 'source.tar')}`, release]);
  run('tar', ['-xf', 'source.tar'], { cwd: checkout });
  run('npm', ['ci', '--include=dev', '--ignore-scripts'], { cwd: checkout });
  run('npm', ['run', 'prepare'], { cwd: checkout });
  run('npx', ['vitest', 'run', '--config', 'test/compatibility/recording/vitest.config.js'], {
    env: { ...process.env, STOWAGE_RELEASE: release, STOWAGE_RELEASE_CHECKOUT: checkout },
  });
} finally {
  rmSync(checkout, { recursive: true, force: true });
}
