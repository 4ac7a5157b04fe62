import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { DriverView, ReplicaView, WorkloadView } from '../src/inspect/views.js';
import type { Head } from '../src/ui/protocol.js';
import { idOf } from './address.js';
import type { Tone } from './format.js';
import { useKeptWhileSelected } from './list/use-steady.js';
import { Empty, GapList } from './parts/gaps.js';
import { SubjectLink } from './parts/link.js';
import { Badge, Bar } from './parts/marks.js';
import { Rollout } from './rollout.js';

const TONES: Partial<Record<DriverView['health'], Tone>> = {
  Available: 'good',
  Progressing: 'busy',
};

export function Drivers(props: { head: Head }): JSX.Element {
  const ref = useRef<HTMLElement>(null);
  const { drivers, replicas, gapsOf } = useKeptWhileSelected(props.head, ref);
  return (
    <section ref={ref} id="drivers" class="cards" aria-label="Drivers">
      {drivers.map((driver) => (
        <DriverCard key={idOf(driver)} driver={driver} />
      ))}
      {drivers.length === 0 && (
        <div class="card wide">
          <Empty what="drivers" gaps={gapsOf.drivers} none="There is no CSI driver." />
        </div>
      )}
      {drivers.length > 0 && gapsOf.drivers.length > 0 && (
        <div class="card wide empty">
          <p>There may be drivers that could not be read.</p>
          <GapList gaps={gapsOf.drivers} />
        </div>
      )}
      {replicas.length > 0 && <Replicas replicas={replicas} />}
    </section>
  );
}

function DriverCard({ driver }: { driver: DriverView }): JSX.Element {
  const { driverName, kind, namespace, version, health, reason, needsAction, message } = driver;
  const { workloads, rollout } = driver;
  // The stages say the same, in more detail.
  const isTold = Boolean(rollout?.next.length) && /^Roll(ingOut|out)/.test(reason);
  // What an operator that is gone last reported is no longer good news.
  const label = needsAction && TONES[health] ? reason : health;
  const alarm = health === 'Unavailable' ? 'bad' : 'warn';
  return (
    <article class="card">
      <div class="heading">
        <h3>
          <SubjectLink subject={driver}>{driverName}</SubjectLink>
        </h3>
        <Badge tone={needsAction ? alarm : (TONES[health] ?? 'plain')}>{label}</Badge>
      </div>
      <p class="quiet">{[kind, namespace, version].filter(Boolean).join(' · ')}</p>
      {message && !isTold && <p class={needsAction ? `remark ${alarm}` : ''}>{message}</p>}
      {workloads.map((workload) => (
        <Workload key={idOf(workload)} workload={workload} />
      ))}
      {rollout && <Rollout rollout={rollout} />}
    </article>
  );
}

function Workload({ workload }: { workload: WorkloadView }): JSX.Element {
  const { name, desired, updated, available } = workload;
  const done = Math.min(updated, available);
  const counts = `${updated} of ${desired} updated, ${available} available`;
  return (
    <div class="progress">
      <span class="name">{name}</span>
      <span class="quiet">{done >= desired ? `${available} of ${desired} available` : counts}</span>
      <Bar
        percent={desired ? (100 * done) / desired : 0}
        tone={done >= desired ? 'good' : 'busy'}
      />
    </div>
  );
}

function Replicas({ replicas }: { replicas: readonly ReplicaView[] }): JSX.Element {
  return (
    <article class="card">
      <h3>The operator’s replicas</h3>
      {replicas.map(({ namespace, identity, isLive, leads }) => (
        <div key={identity}>
          <div class="heading">
            <span class="name">{identity}</span>
            <Badge tone={isLive ? 'good' : 'warn'}>{isLive ? 'Live' : 'Silent'}</Badge>
          </div>
          <p class="quiet">
            In {namespace}
            {leads.length > 0 && `; leads ${leads.join(', ')}`}
          </p>
        </div>
      ))}
    </article>
  );
}
