import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { PolicyTotals } from '../src/inspect/policy/totals.js';
import type { Head } from '../src/ui/protocol.js';
import { NO_FILTERS } from './address.js';
import { counted, fillTone, percentFull, sizeText } from './format.js';
import { useKeptWhileSelected } from './list/use-steady.js';
import { Empty } from './parts/gaps.js';
import { Link } from './parts/link.js';
import { Badge, Bar } from './parts/marks.js';
import { Command } from './parts/steps.js';

export function Policies(props: { head: Head }): JSX.Element {
  const ref = useRef<HTMLElement>(null);
  const { policies, gapsOf, growth } = useKeptWhileSelected(props.head, ref);
  return (
    <section ref={ref} id="policies" class="cards" aria-label="Policies">
      {policies.map((policy) => (
        <PolicyCard key={policy.name} policy={policy} />
      ))}
      {policies.length === 0 && (
        <div class="card wide">
          <Empty what="policies" gaps={gapsOf.policies} none="There is no GrowthPolicy." />
        </div>
      )}
      {growth?.notes.map(({ reason, message }) => (
        <p key={reason} class="wide quiet">
          {message}
        </p>
      ))}
    </section>
  );
}

function PolicyCard({ policy }: { policy: PolicyTotals }): JSX.Element {
  const { name, mode, isCeiling, claims, claimsNeedingAction, flaw } = policy;
  const { limitBytes, requestedBytes, totalLimitBytes } = policy;
  const percent = percentFull({ usedBytes: requestedBytes, sizeBytes: totalLimitBytes });
  const ofPolicy = { ...NO_FILTERS, tab: 'volumes', policy: name } as const;
  return (
    <article class="card">
      <div class="heading">
        <h3 class="name">{name}</h3>
        <Badge tone={flaw ? 'warn' : 'plain'}>
          {flaw?.reason ?? (isCeiling ? `${mode}, ceiling` : mode)}
        </Badge>
      </div>
      <p>
        <Link to={ofPolicy}>{counted(claims, 'claim')}</Link>
        {limitBytes !== undefined && `, up to ${sizeText(limitBytes)} each`}
        {claimsNeedingAction > 0 && (
          <>
            {'; '}
            <Link to={{ ...ofPolicy, state: 'action' }}>
              {counted(claimsNeedingAction, 'needs', 'need')} action
            </Link>
          </>
        )}
      </p>
      {flaw && <p class="remark warn">{flaw.message}</p>}
      <div class="progress">
        <span>
          <b>{requestedBytes === undefined ? 'An unknown sum' : sizeText(requestedBytes)}</b>{' '}
          requested
        </span>
        <span class="quiet">
          {totalLimitBytes ? `${percent}% of ${sizeText(totalLimitBytes)}` : 'no total limit'}
        </span>
        {totalLimitBytes !== undefined && <Bar percent={percent} tone={fillTone(percent)} />}
      </div>
      <Command command={`stowage explain growthpolicy/${name}`} />
    </article>
  );
}
