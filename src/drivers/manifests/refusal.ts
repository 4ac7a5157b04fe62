import { isRecord, member } from '../../base/json.js';
import type { ApiError } from '../../kube/api-error.js';
import { DocumentError, type FieldPath } from '../../kube/yaml/errors.js';
import type { ManifestDocument } from '../../kube/yaml/documents.js';
import { parseQuantity } from '../../kube/quantity.js';

/**
 * Points the API server's refusal at the line of the field it names, or else at the object. Common
 * mistakes, which the server words poorly, get their cure.
 */
export function locateRefusal(
  error: ApiError,
  { object, placeOf }: ManifestDocument,
): DocumentError {
  const { message } = error;
  const namespace = /^namespaces "(.*)" not found$/.exec(message)?.[1];
  if (namespace !== undefined) {
    const { source, line } = placeOf(['metadata', 'namespace']);
    return new DocumentError(
      { source, line },
      `${message}; ${cureForUnfilled(namespace) ?? 'create it, or name another'}`,
    );
  }
  // The server does not say which quantity it cannot read.
  const [quantity] = /quantit(y|ies)/.test(message) ? badQuantities(object, []) : [];
  if (quantity)
    return new DocumentError(
      placeOf(quantity),
      cureForUnfilled(valueAt(object, quantity)) ?? 'must be a quantity, such as 100m, 512Mi or 1G',
    );

  // A field that the schema lacks is named only in the message.
  const field = error.causes[0]?.field ?? /\s(\.\S+): /.exec(message)?.[1] ?? '';
  const path = pathOf(field, object);
  const value = valueAt(object, path);
  if (message.includes(': expected string, got ') && ['number', 'boolean'].includes(typeof value)) {
    return new DocumentError(placeOf(path), 'must be text; put it in quotes');
  }
  const cure = cureForUnfilled(value);
  const { source, line } = placeOf(path);
  return new DocumentError({ source, line }, cure ? `${message}; ${cure}` : message);
}

function cureForUnfilled(value: unknown): string | undefined {
  const name = typeof value === 'string' ? /\$\{([A-Za-z_]\w*)\}/.exec(value)?.[1] : undefined;
  return name && `\${${name}} has no value; set spec.values.${name}`;
}

function* badQuantities(value: unknown, path: FieldPath): Generator<FieldPath> {
  if (Array.isArray(value)) {
    for (const [at, item] of value.entries()) yield* badQuantities(item, [...path, at]);
  } else if (isRecord(value)) {
    for (const [key, field] of Object.entries(value)) yield* badQuantities(field, [...path, key]);
  } else if (typeof value === 'string' && isQuantityField(path) && !isQuantity(value)) {
    yield path;
  }
}

function isQuantityField(path: FieldPath): boolean {
  return (
    ['limits', 'requests', 'overhead'].includes(String(path.at(-2))) ||
    ['sizeLimit', 'divisor'].includes(String(path.at(-1)))
  );
}

function isQuantity(text: string): boolean {
  try {
    parseQuantity(text);
    return true;
  } catch {
    return false;
  }
}

function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce(child, root);
}

function child(value: unknown, step: string | number): unknown {
  return Array.isArray(value) ? value[Number(step)] : member(value, String(step));
}

/** Reads `containers[0].image`, `containers[name="a"].image` and `labels[a.b/c]`. */
function pathOf(field: string, root: unknown): FieldPath {
  const path: (string | number)[] = [];
  let value = root;
  for (const [name, bracketed] of field.matchAll(/\[([^\]]*)\]|[^.[]+/g)) {
    const text = bracketed ?? name;
    const step = Array.isArray(value) ? positionOf(text, value) : text;
    path.push(step);
    value = child(value, step);
  }
  return path;
}

function positionOf(selector: string, list: readonly unknown[]): number {
  if (/^\d+$/.test(selector)) return Number(selector);
  const [, key = '', wanted] = /^(\w+)=([^,]*)/.exec(selector) ?? [];
  return list.findIndex((item) => JSON.stringify(member(item, key)) === wanted);
}
