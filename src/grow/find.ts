import { UserError } from '../base/errors.js';
import { requestOf } from '../claims/claim.js';
import {
  claimSizesOf,
  parseClaimSizes,
  stemOf,
  templateOfClaim,
  templatesOf,
} from '../growth/stateful-sets/plan.js';
import { formatQuantity } from '../kube/quantity.js';
import { persistentVolumeClaims, statefulSets } from '../kube/resources.js';
import { isShrink, type Goal } from './plan.js';
import type { GrowRequest } from './request.js';
import { listIfAllowed, type Scope } from './scope.js';
import { getNamed, noMatch } from './target.js';
import { nameClaims, note, type Work } from './work.js';

type Request<Kind> = Extract<GrowRequest, { kind: Kind }>;

/** Finds the claims that the request names. */
export async function findWork(scope: Scope, request: GrowRequest): Promise<Work> {
  if (request.kind === 'set') return findSet(scope, request);
  const work = await (request.kind === 'claim'
    ? findClaim(scope, request)
    : findSelected(scope, request));
  const mayBeOfSet = work.goals.some(({ claim }) => stemOf(claim.metadata.name) !== undefined);
  return { ...work, sets: mayBeOfSet ? await listIfAllowed(scope, statefulSets) : [] };
}

async function findClaim(
  scope: Scope,
  { name, bytes = 0n, attributesClass }: Request<'claim'>,
): Promise<Work> {
  const claim = await getNamed(scope, persistentVolumeClaims, name);
  return { goals: [{ claim, bytes, isFloor: bytes === 0n, attributesClass }], remarks: [] };
}

async function findSelected(
  { client, namespace, signal }: Scope,
  { selector, bytes = 0n, attributesClass }: Request<'selector'>,
): Promise<Work> {
  const options = { namespace, labelSelector: selector, signal };
  const { items } = await client.list(persistentVolumeClaims, options);
  const matches = items.map((claim) => ({ claim, bytes, isFloor: true, attributesClass }));
  // Any other claim that is not bound fails the checks, since it would stay without what was asked.
  const isPassedOver = ({ claim }: Goal): boolean =>
    claim.metadata.deletionTimestamp !== undefined ||
    (claim.status?.phase !== 'Bound' && !attributesClass && requestOf(claim).bytes >= bytes);
  const goals = matches.filter((goal) => !isPassedOver(goal));
  const passed = matches.filter(isPassedOver);
  if (goals.length === 0) {
    if (passed.length === 0) throw noMatch(namespace, selector);
    throw new UserError(
      `every claim that matches ${selector} is being deleted or is not bound: ${nameClaims(passed)}`,
    );
  }
  const text = `Left alone, as being deleted or not bound: ${nameClaims(passed)}.`;
  return { goals, selector, remarks: passed.length > 0 ? [note(text)] : [] };
}

async function findSet(scope: Scope, request: Request<'set'>): Promise<Work> {
  const { client, namespace, signal } = scope;
  const { name, attributesClass } = request;
  const set = await getNamed(scope, statefulSets, name);
  if (set.metadata.deletionTimestamp)
    throw new UserError(`sts/${name} is being deleted, so it cannot grow`);
  const sizes = parseClaimSizes(request.sizes ?? '', templatesOf(set));
  const sets = (await listIfAllowed(scope, statefulSets)) ?? [set];
  const { items } = await client.list(persistentVolumeClaims, { namespace, signal });
  const goals = (sizes.size > 0 ? [...sizes.keys()] : templatesOf(set)).flatMap((template) => {
    const bytes = sizes.get(template) ?? 0n;
    const annotated = claimSizesOf(set).get(template) ?? 0n;
    const formerBytes = bytes > 0n && annotated > bytes ? annotated : undefined;
    const own = items
      .filter((claim) => templateOfClaim(set, claim, sets) === template)
      .map((claim) => ({ claim, bytes, isFloor: true, formerBytes, attributesClass }));
    // A lower annotation still spares later replicas, even if it comes too late for these.
    if (bytes > 0n && !formerBytes && own.length > 0 && own.every(isShrink)) {
      throw new UserError(
        `every claim of ${template} has more than ${formatQuantity(bytes)}, and a volume cannot shrink: ask for more`,
      );
    }
    return own;
  });
  const text = `Later replicas of sts/${name} get the class in its claim templates, and not ${attributesClass ?? ''}.`;
  return { goals, set: { object: set, sizes }, sets, remarks: attributesClass ? [note(text)] : [] };
}
