import { unlessMalformed } from '../../base/errors.js';
import { payersOf } from '../../growth/policy/match.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import { resourceName } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { limitOf } from '../claim/diagnosis.js';
import type { ClaimFacts } from '../claim/facts.js';
import type { ClusterState } from '../cluster-state.js';
import { distinctGaps, type Gap } from '../collection.js';
import { mentionOf } from '../move/mention.js';
import { GapReader } from '../reader.js';
import type { Explanation, Link, Subject } from '../views.js';
import { assess, seenIn } from './assess.js';
import { Assessment } from './assessment.js';
import { quoteEvents } from './events.js';
import { linksOf, type Strand } from './links.js';
import { claimNamesOf, seen, type Seen, type SeenKinds, type StorageSnapshot } from './snapshot.js';
import { accountOfMissing, subjectKindOf, wordFor } from './subjects.js';
import type { Account, SubjectKind } from './subjects.js';
import { trimChainClaim } from './trim.js';
import { needsAction, troubleViewsOf, type Trouble } from './trouble.js';
import { withUnchecked } from './unchecked.js';

type Claim = kinds.PersistentVolumeClaim;

/**
 * Explains one object, or gives `undefined` if it does not exist and no hold is the cause. Beyond
 * `state` it reads the object and its claims' owners afresh, and the Events of what is at fault.
 *
 * @throws if the object is not in `state` and cannot be read.
 */
export async function explainSubject(
  state: ClusterState,
  subject: Subject,
  signal: AbortSignal,
): Promise<Explanation | undefined> {
  const kind = subjectKindOf(subject.kind);
  const object = kind && (await readFresh(state, kind, subject, signal));
  if (!kind || (!object && !kind.claimsOfMissing)) return undefined;
  const reader = new GapReader(state.client, signal);
  const claims = object ? await freshClaimsOf(state, kind, object, reader) : [];
  const { account, assessment, facts } = await state.planning.owners.settle(
    (ownerOf) => state.planning.sight(ownerOf, claims),
    (forecast) => {
      const fresh = !object || kind.seenAs === 'claims' ? {} : withFresh(state, kind, object);
      const { snapshot, factsOf } = assess(state, forecast, fresh);
      const isOwn = (claim: Claim): boolean => kind.seenAs === 'claims' && claim === claims[0];
      const facts = new Map<Claim, ClaimFacts>();
      const assessment = new Assessment(snapshot, (claim) => {
        const listed = factsOf(claim);
        if (isOwn(claim) && listed.isPolicyKnown) unlessMalformed(() => forecast.outlookOf(listed));
        const all = isOwn(claim) ? { ...listed, owner: forecast.ownerOf(claim, true) } : listed;
        facts.set(claim, all);
        return all;
      });
      const account = object
        ? kind.accountOf(object, assessment)
        : accountOfMissing(kind, subject, assessment);
      return { account, assessment, facts };
    },
    signal,
  );
  if (!account) return undefined;

  const verdict = verdictOf(account);
  const { details, next, ...moves } = mentionOf(account, verdict, assessment.snapshot);
  const quotes = verdict?.link ? await quoteEvents(reader, verdict, assessment.snapshot) : [];
  const told = [verdict?.summary, ...(verdict?.details ?? [])].join(' ');
  const gaps = [...gapsOf(state, [...facts.values()]), ...reader.gaps];
  return {
    ...headlineOf(account, subject, assessment.snapshot),
    details: [
      ...(verdict?.details ?? []),
      ...quotes.filter((quote) => !told.includes(quote.slice(quote.indexOf(': ') + 2))),
      ...details,
      ...(account.background ?? []),
    ],
    next: [...(verdict?.next ?? []), ...next],
    chains: chainsOf(account, assessment),
    troubles: troubleViewsOf(account.troubles),
    ...moves,
    gaps: distinctGaps(gaps).sort((a, b) => a.what.localeCompare(b.what)),
  };
}

export function headlineOf(
  account: Account,
  subject: Subject,
  snapshot: StorageSnapshot,
): Pick<Explanation, 'reason' | 'needsAction' | 'summary'> {
  const verdict = verdictOf(account);
  const headline = verdict
    ? { reason: verdict.reason, summary: summaryOf(verdict, subject) }
    : (account.calm ?? { reason: '', summary: '' });
  const isFault = verdict !== undefined && needsAction(verdict);
  const { reason, summary } = isFault ? headline : withUnchecked(headline, account, snapshot);
  return { reason, needsAction: isFault, summary };
}

/** A claim that is at rest is no news about its pod. */
function verdictOf({ troubles, calm }: Account): Trouble | undefined {
  return calm ? troubles.find((it) => needsAction(it) || it.link) : troubles[0];
}

/** What is said of a claim's size speaks of "the claim", so it must say which. */
function summaryOf({ subject, summary }: Trouble, asked: Subject): string {
  const isClear = subject.kind === asked.kind || summary.includes(subject.name);
  return isClear ? summary : `${wordFor(subject.kind)}/${subject.name}: ${summary}`;
}

export function chainsOf(
  { strands, troubles }: Account,
  { snapshot }: Assessment,
): { links: Link[] }[] {
  const isOn = ({ pod, claim }: Strand, { subject, claims }: Trouble): boolean =>
    (subject.kind !== 'StatefulSet' || !pod) &&
    (subject.kind !== 'Pod' || subject.name === pod?.metadata.name) &&
    (claim ? claims.includes(claim.name) : !pod || claims.length === 0);
  const isBroken = ({ links }: { links: Link[] }): number =>
    Number(links.some(({ state }) => state === 'Broken'));
  return strands
    .map((strand) => ({
      links: linksOf(
        strand,
        troubles.filter((it) => isOn(strand, it)),
        snapshot,
      ),
    }))
    .sort((a, b) => isBroken(b) - isBroken(a));
}

function gapsOf(state: ClusterState, facts: readonly ClaimFacts[]): Gap[] {
  const { volumes, classes, namespaces, policies, leases, measurements, planning, chain } = state;
  const { quotas } = planning;
  const lists = [
    // One claim needs no list of them.
    facts.length === 0 ? state.claims : undefined,
    volumes,
    classes,
    policies,
    leases,
    state.moves,
    ...chain.collections,
    chain.claimWarnings.current,
  ];
  const ofClaim = (it: ClaimFacts): (Gap | undefined)[] => {
    const ownerKind = it.owner && resourceName(it.owner.resource);
    const hasPlan = limitOf(it) !== undefined;
    return [
      policies.isRead && !it.isPolicyKnown ? namespaces.gap : undefined,
      it.quotas ? undefined : quotas.gap,
      ...(it.usage ? [] : measurements.gaps),
      ...planning.owners.gaps.filter(({ what }) => what === ownerKind),
      ...(hasPlan
        ? [...planning.gaps, ...payersOf(it).map((by) => planning.headroom.gapOf(by))]
        : []),
    ];
  };
  return [...lists.map((it) => it?.gap), ...facts.flatMap(ofClaim)].flatMap((gap) => gap ?? []);
}

function listedOf(state: ClusterState, { seenAs }: SubjectKind): Seen<KubeObject> {
  return seenIn(state)[seenAs];
}

function withFresh(state: ClusterState, kind: SubjectKind, object: KubeObject): Partial<SeenKinds> {
  const listed = listedOf(state, kind);
  return { [kind.seenAs]: seen([...listed.list(), object], (it) => listed.covers(it)) };
}

/** A `get` needs no right to list. */
async function readFresh(
  state: ClusterState,
  kind: SubjectKind,
  { namespace, name }: Omit<Subject, 'kind'>,
  signal: AbortSignal,
): Promise<KubeObject | undefined> {
  const isWellFormed = kind.resource.namespaced
    ? /^[a-z0-9-]+\/[a-z0-9][a-z0-9.-]*$/
    : /^[a-z0-9][\w.-]*$/i;
  if (!isWellFormed.test(keyOf({ namespace, name }))) return undefined;
  try {
    const object = await state.client.find(kind.resource, { namespace, name }, { signal });
    return object && (kind.trim?.(object) ?? object);
  } catch (error) {
    const listed = listedOf(state, kind).get(keyOf({ namespace, name }));
    if (!listed || signal.aborted) throw error;
    return listed;
  }
}

async function freshClaimsOf(
  state: ClusterState,
  kind: SubjectKind,
  object: KubeObject,
  reader: GapReader,
): Promise<Claim[]> {
  const { namespace } = object.metadata;
  if (kind.seenAs === 'claims') return [object as Claim];
  if (kind.seenAs !== 'pods' || state.planning.hasClaimsOf(namespace)) return [];
  const claims = await Promise.all(
    claimNamesOf(object as kinds.Pod).map((name) =>
      reader.find(kinds.persistentVolumeClaims, { namespace, name }),
    ),
  );
  return claims.flatMap((claim) => (claim ? trimChainClaim(claim) : []));
}
