// Debian's PostgreSQL, and a client that remembers which of its commits were acknowledged.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { importImage, rootWith } from '../images.js';
import { run } from '../processes.js';
import { startWorkload, until } from './workload.js';

const IMAGE = 'localhost/postgres:test';
const USER = 999;
const COMMIT_INTERVAL_MS = 20;

const SCRIPT = `set -e
if [ ! -e $PGDATA ]; then
  initdb --auth=trust --data-checksums --no-sync --no-locale
  echo 'host all all all trust' >>$PGDATA/pg_hba.conf
fi
# Kubelet opens it to the fsGroup at each mount.
chmod 700 $PGDATA
exec postgres -c listen_addresses='*' -c unix_socket_directories= -c jit=off`;

function newestVersion() {
  const versions = readdirSync('/usr/lib/postgresql');
  return versions.sort((a, b) => b - a)[0];
}

const programOf = (name) => `/usr/lib/postgresql/${newestVersion()}/bin/${name}`;

async function importPostgresImage(node) {
  const version = newestVersion();
  const home = `/usr/lib/postgresql/${version}`;
  const root = await rootWith(['postgres', 'initdb'].map((name) => [name, programOf(name)]));
  // The programs find the rest from where Debian puts them.
  await mkdir(join(root, home), { recursive: true });
  await run('mv', [join(root, 'usr/local/bin'), join(root, home, 'bin')]);
  const modules = ['amcheck', 'dict_snowball', 'plpgsql'].map((name) => `${home}/lib/${name}.so`);
  for (const path of [...modules, `/usr/share/postgresql/${version}`, '/usr/share/zoneinfo/UTC']) {
    await cp(path, join(root, path), { recursive: true, dereference: true });
  }
  await mkdir(join(root, 'etc'), { recursive: true });
  await writeFile(join(root, 'etc/passwd'), `postgres:x:${USER}:${USER}::/:/bin/sh\n`);
  const Env = [`PATH=${home}/bin:/bin`, 'PGDATA=/data/postgres'];
  // As in the official image. After SIGTERM it would wait for its clients.
  await importImage({ nodes: [node] }, IMAGE, root, { Env, StopSignal: 'SIGINT' });
}

export async function startPostgres(cluster, namespace) {
  await importPostgresImage(cluster.nodes[0]);
  const readinessProbe = { tcpSocket: { port: 5432 }, periodSeconds: 1 };
  const workload = await startWorkload(cluster, namespace, {
    script: SCRIPT,
    user: USER,
    container: { image: IMAGE, readinessProbe },
  });
  const address = async () => [`--host=${(await workload.pod()).status.podIP}`, '-U', 'postgres'];
  const psql = async () => [...(await address()), '-XAtq', '--set=ON_ERROR_STOP=1'];
  const query = async (sql) => run(programOf('psql'), [...(await psql()), '-c', sql]);
  await until(() => query('select'));
  await query(`create table commits (id int primary key, note text);
    create table filler as select id, md5(id::text) from generate_series(1, 50000) id;
    create index on filler (md5)`);

  /** Commits one row after another until the connection breaks, and gives their ids. */
  async function commitAll(acknowledged, nextId, signal) {
    const env = { ...process.env, PGCONNECT_TIMEOUT: '2' };
    const stdio = ['pipe', 'pipe', 'ignore'];
    const child = spawn(programOf('psql'), await psql(), { env, stdio });
    const closed = once(child, 'close');
    child.stdin.on('error', () => undefined);
    const commit = (id) =>
      child.stdin.write(`insert into commits values (${id}, md5('${id}'));\n\\echo ${id}\n`);
    commit(nextId());
    for await (const line of createInterface(child.stdout)) {
      acknowledged.push(Number(line));
      await sleep(COMMIT_INTERVAL_MS);
      if (signal.aborted) child.stdin.end();
      else commit(nextId());
    }
    await closed;
  }

  return {
    ...workload,
    query,
    amcheck: async () =>
      run(programOf('pg_amcheck'), [
        ...(await address()),
        ...['--install-missing', '--heapallindexed', '--parent-check', 'postgres'],
      ]),
    /** It connects again whenever it must. `acknowledged` has the ids of its commits. */
    startClient() {
      const stopping = new AbortController();
      const acknowledged = [];
      let id = 0;
      async function keepCommitting() {
        while (!stopping.signal.aborted) {
          // There is no pod for a time.
          await commitAll(acknowledged, () => ++id, stopping.signal).catch(() => undefined);
          await sleep(250);
        }
      }
      const ended = keepCommitting();
      return {
        acknowledged,
        untilMore(count) {
          const wanted = acknowledged.length + count;
          return until(() => {
            if (acknowledged.length < wanted) throw new Error('The client cannot commit.');
          });
        },
        stop() {
          stopping.abort();
          return ended;
        },
      };
    },
  };
}
