import { UserError } from '../base/errors.js';
import { quote } from '../base/text.js';
import { COPY_OF } from '../claims/moving.js';
import { stowageCommand, type Scope } from '../grow/scope.js';
import { getNamed, noMatch } from '../grow/target.js';
import { nameClaims, note, type Remark } from '../grow/work.js';
import { isLeftByScaleDown, templateOfClaim, templatesOf } from '../growth/stateful-sets/plan.js';
import { persistentVolumeClaims, statefulSets } from '../kube/resources.js';
import type { PersistentVolumeClaim, StatefulSet } from '../kube/resources.js';
import type { VolumeMove } from '../moves/kind.js';
import { isAtWork } from '../moves/phases.js';
import { volumeMoves } from '../moves/resources.js';
import type { Subject } from './choose.js';
import type { MoveRequest, Target } from './request.js';

export interface Found {
  /** In the order in which they are dealt with. */
  readonly subjects: readonly Subject[];
  readonly remarks: readonly Remark[];
}

export interface Known {
  readonly moves: readonly VolumeMove[];
  /** `undefined` if the caller may not list them. */
  readonly sets: readonly StatefulSet[] | undefined;
}

/** Finds the claims that the request names. */
export async function findClaims(scope: Scope, request: MoveRequest, known: Known): Promise<Found> {
  const { client, namespace, signal } = scope;
  const { target } = request;
  if (target.kind === 'set') return findSet(scope, request, target, known);
  if (target.kind === 'selector') return findSelected(scope, target.selector);
  const named =
    target.kind === 'move' ? await getNamed(scope, volumeMoves, target.name) : undefined;
  const name = named?.spec.claimName ?? target.name;
  const hasMove = known.moves.some((it) => it.spec.claimName === name && isAtWork(it));
  const claim =
    (named ?? hasMove)
      ? await client.find(persistentVolumeClaims, { namespace, name }, { signal })
      : await getNamed(scope, persistentVolumeClaims, name);
  return { subjects: [{ claimName: name, claim, named }], remarks: [] };
}

async function findSelected(
  { client, namespace, signal }: Scope,
  selector: string,
): Promise<Found> {
  const options = { namespace, labelSelector: selector, signal };
  const { items } = await client.list(persistentVolumeClaims, options);
  if (items.length === 0) throw noMatch(namespace, selector);
  const isPassedOver = ({ metadata }: PersistentVolumeClaim): boolean =>
    (metadata.deletionTimestamp ?? metadata.annotations?.[COPY_OF]) !== undefined;
  const passed = nameClaims(items.filter(isPassedOver).map((claim) => ({ claim })));
  const subjects = items.filter((claim) => !isPassedOver(claim)).map(subjectOf);
  const why = 'being deleted, or a copy that a move has made';
  if (subjects.length === 0) {
    throw new UserError(`every claim that matches ${selector} is ${why}: ${passed}`);
  }
  const remarks = passed ? [note(`Left alone, as ${why}: ${passed}.`)] : [];
  return { subjects: subjects.sort(byName), remarks };
}

async function findSet(
  scope: Scope,
  { verb }: MoveRequest,
  { name, templates: given }: Extract<Target, { kind: 'set' }>,
  { moves, sets }: Known,
): Promise<Found> {
  const { client, namespace, signal } = scope;
  const set = await getNamed(scope, statefulSets, name);
  if (set.metadata.deletionTimestamp) throw new UserError(`sts/${name} is being deleted`);
  const templates = pickTemplates(set, given, verb === 'Move');
  const { items } = await client.list(persistentVolumeClaims, { namespace, signal });
  const isReplicas = (claim: PersistentVolumeClaim): boolean =>
    templates.includes(templateOfClaim(set, claim, sets) ?? '');
  // A claim is missing for a moment while its move switches it.
  const missing = moves
    .filter(
      (it) => isAtWork(it) && !items.some(({ metadata }) => metadata.name === it.spec.claimName),
    )
    .filter(({ spec }) => isReplicas({ metadata: { namespace, name: spec.claimName } }))
    .map(({ spec }) => ({ claimName: spec.claimName, claim: undefined }));
  const subjects = [...items.filter(isReplicas).map(subjectOf), ...missing].sort(byName);
  // As in a rolling update, the first replica goes last. Going back, a set needs it Ready first.
  if (verb !== 'Rollback') subjects.reverse();

  const left = items
    .filter((claim) => isLeftByScaleDown(claim, [set]))
    .filter((claim) => templates.some((it) => claim.metadata.name.startsWith(`${it}-${name}-`)))
    .map((claim) => ({ claim }));
  const one = `${stowageCommand(scope, 'move', `pvc/${left[0]?.claim.metadata.name}`)} ...`;
  const text = `Left alone, since a scale-down has removed the replica: ${nameClaims(left)}. A scale-up uses such a claim as it is. Delete it, or name it: ${one}`;
  if (subjects.length === 0) {
    throw new UserError(
      `no replica of sts/${name} has a claim${left.length > 0 ? `. ${text}` : ''}`,
    );
  }
  return { subjects, remarks: left.length > 0 ? [note(text)] : [] };
}

export function pickTemplates(
  set: StatefulSet,
  given: readonly string[] | undefined,
  mustBeNamed: boolean,
): readonly string[] {
  const all = templatesOf(set);
  const subject = `sts/${set.metadata.name}`;
  if (all.length === 0) {
    throw new UserError(`${subject} has no claim templates: name its claim, as pvc/NAME`);
  }
  const unknown = given?.find((it) => !all.includes(it));
  if (unknown !== undefined) {
    throw new UserError(
      `there is no claim template ${quote(unknown)}: ${subject} has ${all.join(', ')}`,
    );
  }
  if (given || all.length === 1 || !mustBeNamed) return given ?? all;
  throw new UserError(
    `${subject} has several claim templates: choose with --template ${all[0]}, or take all with --template ${all.join()}`,
  );
}

function subjectOf(claim: PersistentVolumeClaim): Subject {
  return { claimName: claim.metadata.name, claim };
}

function byName(a: Subject, b: Subject): number {
  return a.claimName.localeCompare(b.claimName, 'en', { numeric: true });
}
