import type { Container } from 'kubernetes-types/core/v1.js';
import type { LabelSelector } from 'kubernetes-types/meta/v1.js';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { isRecord, jsonEqual, member } from '../../../base/json.js';
import type { KubeObject } from '../../../kube/object.js';
import { parseQuantity } from '../../../kube/quantity.js';
import type { ObjectPlan } from '../plan-object.js';
import { argumentLosses, variablesInArguments } from './arguments.js';
import { comparableKinds, isDefault } from './defaults.js';
import { lossAt, type Loss } from './loss.js';
import { rightLosses } from './rights.js';

type Fields = Readonly<Record<string, unknown>>;

/** Lists whose items are told apart by a field, and not by their whole content. */
const itemKeys: Readonly<Record<string, readonly string[]>> = {
  containers: ['name'],
  initContainers: ['name'],
  env: ['name'],
  volumes: ['name'],
  imagePullSecrets: ['name'],
  volumeMounts: ['mountPath'],
  ports: ['containerPort', 'port'],
};

/** Maps whose keys are the user's own, and no fields. */
const MAPS = /^(labels|annotations|nodeSelector|matchLabels|data|binaryData|parameters)$/;

/** What installers stamp on pods about themselves. */
export const INSTALLER_MARKS =
  /^(helm\.sh\/chart|chart|heritage|app\.kubernetes\.io\/(managed-by|version)|checksum\/.*|stowage\.dev\/.*|kubectl\.kubernetes\.io\/restartedAt)$/;

/**
 * What `live` has that applying the plan would drop or change. Pure. It knows no driver's settings:
 * everything counts but defaults that stay, spelling, order and a newer tag of the same image. What the plan
 * adds is no loss, and the object's own labels and annotations stay anyway.
 */
export function lossesOf(live: KubeObject, { desired, exclusive, tolerated }: ObjectPlan): Loss[] {
  if (!comparableKinds.has(desired.kind ?? '')) return [];
  const only = (object: KubeObject): Fields =>
    Object.fromEntries(exclusive.map((name) => [name, member(object, name)]));
  const isKept = ({ path }: Loss): boolean =>
    tolerated.some((steps) => `${path}[`.startsWith(`${steps.join('.')}[`));
  let all: Loss[] = [];
  try {
    all = compareFields('', only(live), only(desired));
  } catch (error) {
    // The API server refuses a manifest of the wrong shape, and says better what is wrong.
    if (!(error instanceof TypeError)) throw error;
  }
  const losses = all
    .filter((it) => !isKept(it))
    .map((it) => ({ ...it, path: it.path.replace(/^spec\.(template\.spec\.)?/, '') }));
  // What concerns the whole pod comes first, since a long list may be cut.
  const rank = ({ path }: Loss): number => Number(/^containers\[.*?\]\./.test(path));
  return [...new Map(losses.map((it) => [it.path, it])).values()].sort((a, b) => rank(a) - rank(b));
}

/** Whether two values of the field `name` mean the same. */
export function isEquivalent(name: string, a: unknown, b: unknown): boolean {
  const [one, other] = [{ [name]: a }, { [name]: b }];
  return compareFields('', one, other).length + compareFields('', other, one).length === 0;
}

function compareFields(path: string, live: Fields, desired: Fields): Loss[] {
  return Object.entries(live).flatMap(([name, value]) => {
    const at = path ? `${path}.${name}` : name;
    const wanted = desired[name] ?? undefined;
    if (value === undefined || value === null || value === '') return [];
    // A default may be relied on as much as any other value, so it is lost if another replaces it.
    if (isDefault(name, live) && (wanted === undefined || wanted === '')) return [];
    const [container, successor] = [live, desired] as unknown as [Container, Container];
    switch (name) {
      case 'args':
        return argumentLosses(at, container, successor);
      case 'env': {
        // A variable that only carries an argument's value is judged with that argument.
        const stillRead = variablesInArguments(successor);
        const carriers = variablesInArguments(container).filter((it) => !stillRead.includes(it));
        const own = container.env?.filter((it) => !it.value || !carriers.includes(it.name));
        return compare(at, name, own, wanted);
      }
      case 'rules':
        return rightLosses(value as PolicyRule[], (wanted ?? []) as PolicyRule[]);
      case 'labelSelector':
        return compare(at, name, asExpressions(value), wanted && asExpressions(wanted));
      case 'serviceAccountName':
        return compare(at, name, value, wanted ?? desired.serviceAccount);
      case 'optional':
      case 'status':
        return [];
      default:
        return compare(at, name, value, wanted);
    }
  });
}

function compare(path: string, name: string, live: unknown, desired: unknown): Loss[] {
  if (Array.isArray(live) && name !== 'command')
    return compareLists(path, name, live, Array.isArray(desired) ? desired : []);
  if (!isRecord(live)) return isSameValue(path, live, desired) ? [] : [lossAt(path, live, desired)];
  const wanted = isRecord(desired) ? desired : {};
  if (!MAPS.test(name)) return compareFields(path, live, wanted);
  return Object.entries(live)
    .filter(([key, value]) => value !== wanted[key] && !INSTALLER_MARKS.test(key))
    .map(([key, value]) => lossAt(`${path}[${key}]`, value, wanted[key]));
}

function compareLists(path: string, name: string, live: unknown[], desired: unknown[]): Loss[] {
  const keys = Object.hasOwn(itemKeys, name) ? itemKeys[name] : undefined;
  const keyOf = (item: unknown): string =>
    withoutLastSlash(String(keys?.map((key) => member(item, key)).find(Boolean)));
  return live.flatMap((item, index) => {
    if (!keys) {
      const isThere = desired.some((it) => isEquivalent('item', item, it));
      return isThere ? [] : [lossAt(`${path}[${labelOf(item) ?? index}]`, item, undefined)];
    }
    // Of two variables with one name, the later one counts.
    if (name === 'env' && live.slice(index + 1).some((it) => keyOf(it) === keyOf(item))) return [];
    const at = `${path}[${keyOf(item)}]`;
    const match = desired.findLast((it) => keyOf(it) === keyOf(item));
    if (!match) return [lossAt(at, item, undefined)];
    const inside = compare(at, 'item', item, match);
    return name === 'env' && inside.length > 0 ? [lossAt(at, item, match)] : inside;
  });
}

/** What a reader knows a toleration, a constraint, a subject or a source of variables by. */
function labelOf(item: unknown): string | undefined {
  const source = member(item, 'secretRef') ?? member(item, 'configMapRef') ?? item;
  const words = ['key', 'effect', 'topologyKey', 'namespace', 'name']
    .map((field) => member(source, field))
    .filter((it) => typeof it === 'string' && it);
  return words.join(' ') || undefined;
}

function isSameValue(path: string, live: unknown, desired: unknown): boolean {
  if (jsonEqual(live, desired)) return true;
  if (typeof live !== 'string' && typeof live !== 'number') return false;
  if (typeof desired !== 'string' && typeof desired !== 'number') return false;
  const [from, to] = [String(live), String(desired)];
  if (/(\b(requests|limits)\..*|\.sizeLimit|\.divisor)$/.test(path))
    return amountOf(from) === amountOf(to);
  if (path.endsWith('.image')) return isNewerImage(from, to);
  return /(Path|\.path)$/.test(path) && withoutLastSlash(from) === withoutLastSlash(to);
}

/** The server respells quantities, and CPUs come in fractions. */
function amountOf(text: string): number | string {
  if (/^[\d.]+m?$/.test(text))
    return Math.round(parseFloat(text) * (text.endsWith('m') ? 1 : 1000));
  try {
    return Number(parseQuantity(text)) * 1000;
  } catch {
    return text;
  }
}

function isNewerImage(from: string, to: string): boolean {
  const [old, next] = [from, to].map((image) => /^([^@]+):(v?\d[^:/@]*)$/.exec(image));
  return !!old && old[1] === next?.[1] && to.localeCompare(from, 'en', { numeric: true }) > 0;
}

function asExpressions(selector: unknown): LabelSelector {
  const { matchLabels = {}, matchExpressions = [] } = selector as LabelSelector;
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return { matchExpressions: [...equalities, ...matchExpressions] };
}

function withoutLastSlash(path: string): string {
  return path.replace(/(?<=.)\/$/, '');
}
