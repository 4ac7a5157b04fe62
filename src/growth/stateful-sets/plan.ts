import { unlessMalformed, UserError } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { capacityOf } from '../../claims/claim.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim, StatefulSet } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';
import { isResizing } from '../../claims/phase.js';

/** On a StatefulSet: the least size of each template's claims, as `data=20Gi,wal=5Gi`. */
export const CLAIM_SIZES = 'stowage.dev/claim-sizes';

const LARGEST_BYTES = 2n ** 63n - 1n;

/**
 * Reads the annotation as bytes by template. A size needs a unit: `20` and `20m` are slips.
 *
 * @throws UserError naming the first entry that is wrong, and its cure.
 */
export function parseClaimSizes(text: string, templates: readonly string[]): Map<string, bigint> {
  const sizes = new Map<string, bigint>();
  for (const entry of text.split(/[,\n]/).map((it) => it.trim())) {
    if (entry === '') continue;
    const [name, size, ...rest] = entry.split('=').map((it) => it.trim());
    if (!name || !size || rest.length > 0) {
      throw new UserError(`${quote(entry)} is not TEMPLATE=SIZE: write it like data=20Gi,wal=5Gi`);
    }
    if (!templates.includes(name)) {
      const known = templates.join(', ') || 'none';
      throw new UserError(`there is no claim template ${quote(name)}: the set has ${known}`);
    }
    if (sizes.has(name)) throw new UserError(`${quote(name)} is given twice: keep one`);
    sizes.set(name, parseClaimSize(size));
  }
  return sizes;
}

/** What the set's annotation says. Nothing, if it cannot be read, since the operator then ignores it. */
export function claimSizesOf(set: StatefulSet): ReadonlyMap<string, bigint> {
  const text = set.metadata.annotations?.[CLAIM_SIZES] ?? '';
  return unlessMalformed(() => parseClaimSizes(text, templatesOf(set))) ?? new Map();
}

/** @throws UserError that says what a slip such as `20GB`, `20gi`, `20m` or `20` probably meant. */
export function parseClaimSize(text: string): bigint {
  const [, number, unit = ''] = /^(\d{1,20}(?:\.\d{1,9})?)\s*([a-z]{0,3})$/i.exec(text) ?? [];
  if (number && /^([KMGTPE]i|[kMGTPE])$/.test(unit) && text === number + unit) {
    const bytes = parseQuantity(text);
    if (bytes > 0n && bytes <= LARGEST_BYTES) return bytes;
    throw new UserError(`${quote(text)} is out of range: write a size above zero and below 8Ei`);
  }
  const prefix = /^[KMGTPE]/.exec(unit.toUpperCase())?.[0];
  const cure = number ? `${number}${prefix ?? 'G'}i` : '20Gi';
  const fault = unit === 'm' ? 'is in thousandths of a byte' : 'is not a size with a valid unit';
  throw new UserError(`${quote(text)} ${fault}: write it like ${cure}`);
}

export function templatesOf({ spec }: StatefulSet): string[] {
  return (spec?.volumeClaimTemplates ?? []).flatMap(({ metadata }) => metadata?.name ?? []);
}

/** A claim's name without its ordinal: `TEMPLATE-SET`. */
export function stemOf(claimName: string): string | undefined {
  return /^(.+)-(?:0|[1-9]\d*)$/.exec(claimName)?.[1];
}

// A set and its claims meet in an index under `NAMESPACE/TEMPLATE-SET`.

export function stemsOfSet(set: StatefulSet): string[] {
  return templatesOf(set).map((template) => stemOfTemplate(set, template));
}

export function stemOfTemplate({ metadata }: StatefulSet, template: string): string {
  return `${metadata.namespace ?? ''}/${template}-${metadata.name}`;
}

export function stemsOfClaim({
  metadata: { namespace = '', name },
}: PersistentVolumeClaim): string[] {
  const stem = stemOf(name);
  return stem === undefined ? [] : [`${namespace}/${stem}`];
}

/**
 * The template from which one of the set's present replicas has this claim, if any. What a
 * scale-down left behind does not count until its replica is back.
 *
 * @param others Sets that may give the same name, as `data` of `a-b` and `data-a` of `b` do. Then
 * the claim must have the labels of this set and not of the other.
 */
export function templateOfClaim(
  set: StatefulSet,
  claim: PersistentVolumeClaim,
  others: readonly StatefulSet[] = [],
): string | undefined {
  const template = templateByName(set, claim);
  const rivals = others.filter(
    (other) => other.metadata.name !== set.metadata.name && templateByName(other, claim),
  );
  const hasLabelsOf = ({ spec }: StatefulSet): boolean =>
    matchesSelector({ matchLabels: spec?.selector.matchLabels ?? {} }, claim.metadata.labels ?? {});
  const isOurs = rivals.length === 0 || (hasLabelsOf(set) && !rivals.some(hasLabelsOf));
  return isOurs ? template : undefined;
}

function templateByName(set: StatefulSet, { metadata }: PersistentVolumeClaim): string | undefined {
  const stem = stemOf(metadata.name);
  if (stem === undefined || metadata.namespace !== set.metadata.namespace) return undefined;
  const position = Number(metadata.name.slice(stem.length + 1)) - (set.spec?.ordinals?.start ?? 0);
  if (position < 0 || position >= (set.spec?.replicas ?? 1)) return undefined;
  return templateOfStem(set, stem);
}

function templateOfStem(set: StatefulSet, stem: string | undefined): string | undefined {
  return templatesOf(set).find((template) => `${template}-${set.metadata.name}` === stem);
}

/** Whether one of the sets made this claim for a replica that it no longer has. */
export function isLeftByScaleDown(
  claim: PersistentVolumeClaim,
  sets: readonly StatefulSet[],
): boolean {
  const stem = stemOf(claim.metadata.name);
  const makers = sets.filter((set) => templateOfStem(set, stem) !== undefined);
  return makers.length > 0 && !makers.some((set) => templateByName(set, claim));
}

/** Whether to raise the request now: the claim is bound, smaller, and has no resize in flight. */
export function shouldRaise(claim: PersistentVolumeClaim, bytes: bigint): boolean {
  const isInUse = claim.status?.phase === 'Bound' && !claim.metadata.deletionTimestamp;
  return isInUse && !isResizing(claim) && capacityOf(claim).bytes < bytes;
}

/** Keeps what names a set's claims, and the annotation. */
export function trimStatefulSet({ apiVersion, kind, metadata, spec }: StatefulSet): StatefulSet {
  const { name, namespace, uid, resourceVersion, deletionTimestamp } = metadata;
  const sizes = metadata.annotations?.[CLAIM_SIZES];
  const annotations = sizes === undefined ? undefined : { [CLAIM_SIZES]: sizes };
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, deletionTimestamp, annotations },
    spec: spec && {
      replicas: spec.replicas,
      ordinals: spec.ordinals,
      selector: spec.selector,
      serviceName: '',
      template: {},
      volumeClaimTemplates: spec.volumeClaimTemplates?.map((it) => ({
        metadata: { name: it.metadata?.name },
      })),
    },
  };
}
