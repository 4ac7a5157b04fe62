import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { vi } from 'vitest';
import { scratchFolder } from './credentials.js';
import { serveOnLoopback } from './kubelets.js';
import { startPeer } from './peers.js';

const PROMETHEUS = process.env.STOWAGE_PEER_PROMETHEUS ?? '/usr/bin/prometheus';
const PATIENCE = { timeout: 45_000, interval: 100 };
const BCRYPT_OF_SECRET = '$2b$04$stowagestowagestowageeh10eXQjdF65s4VObiaPTosT.bE2Bcxe';

/** The header that a Prometheus with `needsLogin` accepts. */
export const LOGIN = `Authorization: Basic ${btoa('stowage:secret')}`;

/** Kubelet's gauges for one claim, as the lines of a scrape. */
export function gaugesOf(labels, figures, atMs = '') {
  const list = Object.entries(labels).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return Object.entries(figures)
    .map(([gauge, value]) =>
      `kubelet_volume_stats_${gauge}{${list.join()}} ${value} ${atMs}`.trim(),
    )
    .map((line) => `${line}\n`)
    .join('');
}

/**
 * Starts a real Prometheus under the path /prom, and gives its URL once it has scraped `metrics()`.
 * Without the program, the test of this `context` is skipped.
 *
 * @param history Old samples from `gaugesOf`, with times in seconds, each series in one run.
 */
export async function startPrometheus(context, metrics, { needsLogin = false, history = '' } = {}) {
  if (!existsSync(PROMETHEUS)) context.skip('install prometheus, or set STOWAGE_PEER_PROMETHEUS');
  const target = await serveOnLoopback(undefined, (_, response) => response.end(metrics()));
  const folder = scratchFolder();
  if (history) {
    execFileSync(join(dirname(PROMETHEUS), 'promtool'), [
      ...['tsdb', 'create-blocks-from', 'openmetrics', '--quiet', '--max-block-duration=200h'],
      folder.write('history.txt', `${history}# EOF\n`),
      join(folder.root, 'data'),
    ]);
  }
  const static_configs = [
    { targets: [`127.0.0.1:${target.port}`], labels: { namespace: 'kube-system' } },
  ];
  const scrape_configs = [{ job_name: 'kubelet', scrape_interval: '500ms', static_configs }];
  const web = needsLogin ? { basic_auth_users: { stowage: BCRYPT_OF_SECRET } } : {};
  const peer = await startPeer(PROMETHEUS, [
    `--config.file=${folder.write('config.yml', JSON.stringify({ scrape_configs }))}`,
    `--web.config.file=${folder.write('web.yml', JSON.stringify(web))}`,
    `--storage.tsdb.path=${join(folder.root, 'data')}`,
    '--web.listen-address=127.0.0.1:0',
    '--web.route-prefix=/prom',
  ]);
  const address = await vi.waitFor(
    () => /Listening on" address=(127\.0\.0\.1:\d+)/.exec(peer.log)[1],
    PATIENCE,
  );
  const url = `http://${address}/prom`;
  await vi.waitFor(async () => {
    const answer = await fetch(`${url}/api/v1/query?query=kubelet_volume_stats_capacity_bytes`, {
      headers: [LOGIN.split(': ')],
    });
    if ((await answer.json()).data.result.length === 0) throw new Error('nothing is scraped yet');
  }, PATIENCE);
  return url;
}
