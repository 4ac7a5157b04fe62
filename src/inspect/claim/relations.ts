import { readableBytes } from '../../claims/readable-size.js';
import { describeOwner } from '../../growth/owners/advice.js';
import type { Owner } from '../../growth/owners/owner.js';
import { payersOf } from '../../growth/policy/match.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import { disabledFeatures, ignoredOwnersIn } from '../policy/flaws.js';
import type { ClaimFacts } from './facts.js';
import { someOf } from './finding.js';

/** The claim's owner, group, ceilings and totals, as sentences. */
export function relationsOf(facts: ClaimFacts): string[] {
  const { owner, policy, ceilings = [], forecast } = facts;
  const flaw = policy && forecast.flawOf(policy);
  const remarks = policy ? [...disabledFeatures(forecast), ...ignoredOwnersIn(forecast)] : [];
  return [
    owner && ownerNote(owner),
    owner?.doubt,
    groupNote(facts),
    ...ceilings.filter((it) => it !== policy).map(ceilingNote),
    ...payersOf(facts).map((it) => totalNote(facts, it)),
    flaw?.reason === 'HeadroomUnknown' &&
      'Its policy grows nothing while its headroom query has no answer.',
    ...remarks.map(({ message }) => message),
  ].filter((line) => typeof line === 'string');
}

function ownerNote(owner: Owner): string {
  const { operator, field, sizeBytes, growsItself, writes } = owner;
  const size = sizeBytes === undefined ? 'its size' : readableBytes(sizeBytes);
  return [
    `It belongs to ${describeOwner(owner)} of ${operator}, which has ${size} in ${field}.`,
    writes === 'Owner' && 'That operator fails if only the claim is raised.',
    growsItself && `It grows the claim by itself, because ${growsItself}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function groupNote(facts: ClaimFacts): string | undefined {
  const { labels = {}, namespace = '' } = facts.claim.metadata;
  const key = facts.policy?.spec.groupBy;
  if (key === undefined) return undefined;
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (!value) return `It is in no group, since it lacks the label ${key}.`;
  const peers = someOf(facts.forecast.peersOf(facts));
  if (peers) return `In the group ${key}=${value}, it keeps one size with ${peers}.`;
  return facts.forecast.sight.coverage.peersIn(namespace)
    ? `No other claim keeps one size with it in the group ${key}=${value}.`
    : `It is in the group ${key}=${value}, whose other members could not be read.`;
}

function ceilingNote({ metadata, spec: { limit, budget } }: GrowthPolicy): string {
  const resizes = budget ? `, and a budget of ${budget.resizes} resizes per ${budget.per}` : '';
  return `The GrowthPolicy ${metadata.name} is a ceiling over it, with a limit of ${limit}${resizes}.`;
}

function totalNote({ forecast }: ClaimFacts, policy: GrowthPolicy): string | undefined {
  const { totalLimit } = policy.spec;
  if (!totalLimit) return undefined;
  const isKnown = forecast.sight.coverage.allClaims || policy.status?.requested;
  const total = isKnown ? forecast.totalOf(policy) : undefined;
  const taken = total === undefined ? '' : `, of which ${readableBytes(total)} are requested`;
  return `It counts towards the totalLimit of ${totalLimit} of the GrowthPolicy ${policy.metadata.name}${taken}.`;
}
