import { printable } from '../../base/text.js';
import { sleep } from '../../base/clock.js';
import { UserError } from '../../base/errors.js';
import { runSupported } from '../../base/runnable.js';
import { ClusterState } from '../../inspect/cluster-state.js';
import type { ReportUse } from '../../inspect/measurements.js';
import { overviewOf } from '../../inspect/overview.js';
import type { Client } from '../../kube/client.js';
import { printData, shownNamespaceOf } from '../laptop.js';
import { tuneForLists } from '../main.js';
import { clusterWordsOf } from '../options.js';
import { printPieces } from '../pieces.js';
import type { StatusFlags } from '../status.js';
import { prepareMeasuring } from '../usage-flags.js';
import { needsAction, sectionsOf, type Scope } from './sections.js';
import { changesBetween, linesOf, screenOf, type Section } from './text.js';

const FRAME_MS = 250;

export async function showStatus(
  client: Client,
  flags: StatusFlags,
  reportUse: ReportUse,
  signal: AbortSignal,
): Promise<void> {
  const namespace = shownNamespaceOf(flags, client);
  const measuring = await prepareMeasuring(flags, reportUse);
  const claims = { namespace, labelSelector: flags.selector };
  const state = await ClusterState.create(client, { claims, ...measuring });
  const scope = { namespace, top: flags.top, clusterWords: clusterWordsOf(flags) };
  if (flags.watch) return watchStatus(state, flags, scope, signal);

  tuneForLists();
  await state.read(signal);
  await Promise.all([state.readForPlans(signal), state.driverState.inquire(signal)]);
  signal.throwIfAborted();
  const overview = overviewOf(state);
  const { drivers, volumes } = overview;
  // Otherwise a check in a script would pass for good once its credentials lose their rights.
  const kinds = [state.claims, ...state.driverState.drivers.values()];
  if (drivers.length + volumes.length === 0 && kinds.every(({ gap }) => gap)) {
    const why = printable(state.claims.gap?.why ?? '');
    throw new UserError(
      `neither claims nor drivers could be read: ${why}; try another --namespace or --context`,
    );
  }
  if (flags.output) await printData(overview, flags.output);
  else await printPieces(linesOf(sectionsOf(overview, scope)).map((line) => `${line}\n`));
  process.exitCode = needsAction(overview) ? 2 : 0;
}

async function watchStatus(
  state: ClusterState,
  flags: StatusFlags,
  scope: Scope,
  signal: AbortSignal,
): Promise<void> {
  const { stdout } = process;
  const { clock } = state.client;
  let isStale = false;
  let data = '';
  let shown: Section[] | undefined;
  const onChange = (): void => void (isStale = true);

  const draw = async (): Promise<void> => {
    isStale = false;
    const overview = overviewOf(state);
    if (flags.output) {
      const before = data;
      data = JSON.stringify(overview);
      if (data !== before) await printData(overview, flags.output);
      return;
    }
    const sections = sectionsOf(overview, scope);
    if (stdout.isTTY && process.env.TERM !== 'dumb')
      stdout.write(screenOf(linesOf(sections), stdout.rows));
    else if (!shown) write(linesOf(sections));
    else {
      const time = new Date(clock.now()).toISOString().replace(/\.\d+/, '');
      write(changesBetween(shown, sections).map((line) => `${time} ${line}`));
    }
    shown = sections;
  };
  const drawFrames = async (stop: AbortSignal): Promise<void> => {
    // The output closes when its reader has seen enough, as with `| head`.
    while (!stop.aborted && stdout.writable) {
      if (isStale) await draw();
      await sleep(clock, FRAME_MS, stop);
    }
  };
  const closed = new AbortController();
  stdout.on('resize', onChange).once('error', () => closed.abort());
  const following = { intervalMs: flags.usageInterval, onChange };
  await runSupported(
    [{ run: (stop) => state.follow(following, stop) }],
    drawFrames,
    AbortSignal.any([signal, closed.signal]),
  );
}

function write(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}
