import { UserError } from '../base/errors.js';
import { parseClaimSize } from '../growth/stateful-sets/plan.js';

export type GrowRequest =
  | { readonly kind: 'claim'; readonly name: string; readonly bytes: bigint }
  /** `sizes` can be read only once the set's templates are known. */
  | { readonly kind: 'set'; readonly name: string; readonly sizes: string };

const CLAIM = /^(pvc|persistentvolumeclaims?)$/i;
const SET = /^(sts|statefulsets?)(\.(v1\.)?apps)?$/i;
const USAGE = 'write it like pvc/NAME 20Gi or sts/NAME data=20Gi';

/** Reads `KIND/NAME SIZE...` or `KIND NAME SIZE...`, with kubectl's spellings of the kinds. */
export function parseRequest([first = '', ...rest]: readonly string[]): GrowRequest {
  const [, kind = first, joinedName] = /^([^/]*)\/(.*)$/s.exec(first) ?? [];
  const [name = '', ...sizes] = joinedName === undefined ? rest : [joinedName, ...rest];
  if (!CLAIM.test(kind) && !SET.test(kind)) {
    throw new UserError(`${JSON.stringify(kind)} is not a kind that can grow: ${USAGE}`);
  }
  if (!/^[a-z\d][\w.-]{0,252}$/i.test(name)) {
    throw new UserError(`${JSON.stringify(name)} is not a name: ${USAGE}`);
  }
  if (!/[^\s,]/.test(sizes.join(''))) throw new UserError(`the size is missing: ${USAGE}`);
  if (SET.test(kind)) return { kind: 'set', name, sizes: sizes.join(',') };
  return { kind: 'claim', name, bytes: parseClaimSize(sizes.join(' ')) };
}
