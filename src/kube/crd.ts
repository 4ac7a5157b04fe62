import { z } from 'zod';
import { isRecord } from '../base/json.js';
import { nearest } from '../base/text.js';
import { DocumentError, type FieldPath, type Place } from './yaml/errors.js';
import type { ManifestDocument } from './yaml/documents.js';
import type { KubeObject } from './object.js';
import { defineResource, type Resource, type ResourceOptions } from './resource.js';

type Schema = Record<string, unknown>;

/** Marks a transform in a JSON schema, so that it can be refused with its path. */
const TRANSFORM = 'x-transform';

export interface PrinterColumn {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'boolean' | 'date';
  readonly jsonPath: string;
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number;
}

export interface CustomKindOptions<
  Spec extends z.ZodType,
  Status extends z.ZodType,
> extends ResourceOptions {
  /** For `kubectl explain`. Describe fields with zod's `describe`. */
  readonly description?: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** Narrows `metadata.name`. */
  readonly name?: z.ZodString;
  /** Use `z.strictObject`, so that a misspelt field is an error offline as it is with kubectl. */
  readonly spec: Spec;
  /** For an `ObjectController`, it needs `conditions: conditionList.optional()`. */
  readonly status: Status;
  /** Age is added. */
  readonly columns?: readonly PrinterColumn[];
}

export interface CustomObject<Spec, Status> extends KubeObject {
  readonly spec: Spec;
  readonly status?: Status;
}

/** The type of a kind's objects: `type Website = ObjectOf<typeof websites>`. */
export type ObjectOf<R extends Resource> = NonNullable<R['objectType']>;

/** Pass it wherever a `Resource` is asked for. */
export interface CustomKind<T extends KubeObject> extends Resource<T> {
  /** Its CustomResourceDefinition, with the status subresource. */
  readonly crd: KubeObject & { readonly spec: Record<string, unknown> };
  /**
   * Checks an object without a cluster, and fills in defaults, `apiVersion` and `kind`.
   * @throws UserError naming the field of the first mistake.
   */
  readonly validate: (object: unknown) => T;
  /** The same kind, without its schema. */
  readonly resource: Resource<T>;
  /**
   * Checks a document as the API server would, and fills in defaults.
   * @throws DocumentError naming the source, line and field of the first mistake.
   */
  readonly parse: (document: ManifestDocument) => T;
}

/**
 * Derives a kind's type, its CustomResourceDefinition and its offline check from one schema.
 * @throws Error naming a field whose schema a CRD cannot hold.
 *
 * @example
 * ```ts
 * import { conditionList, defineCustomKind, z, type ObjectOf } from 'stowage/kinds';
 *
 * const backups = defineCustomKind({
 *   group: 'example.com',
 *   version: 'v1',
 *   kind: 'Backup',
 *   plural: 'backups',
 *   namespaced: true,
 *   spec: z.strictObject({ claim: z.string(), keep: z.int().min(1).default(7) }),
 *   status: z.object({ conditions: conditionList.optional() }),
 * });
 * type Backup = ObjectOf<typeof backups>;
 *
 * const nightly: Backup = backups.validate({ metadata: { name: 'db' }, spec: { claim: 'db' } });
 * console.log(nightly.spec.keep, JSON.stringify(backups.crd));
 * ```
 */
export function defineCustomKind<Spec extends z.ZodType, Status extends z.ZodType>(
  options: CustomKindOptions<Spec, Status>,
): CustomKind<CustomObject<z.output<Spec>, z.output<Status>>> {
  type T = CustomObject<z.output<Spec>, z.output<Status>>;
  const { group, version, kind, plural, namespaced, categories, shortNames } = options;
  const { description, columns = [] } = options;
  const resource = defineResource<T>(options);
  const { apiVersion } = resource;
  const name = options.name ?? objectName();
  const body = { spec: options.spec, status: options.status.optional() };

  const served = z
    .object({
      apiVersion: z.string(),
      kind: z.string(),
      metadata: z.object({ name: name.optional() }).optional(),
      ...body,
    })
    .partial({ apiVersion: true, kind: true })
    .meta(description ? { description } : {});
  const offline = z.strictObject({
    apiVersion: z.literal(apiVersion),
    kind: z.literal(kind),
    metadata: z.looseObject({ name }),
    ...body,
  });

  return {
    ...resource,
    resource,
    crd: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        names: {
          kind,
          listKind: `${kind}List`,
          plural,
          singular: kind.toLowerCase(),
          ...(shortNames && { shortNames }),
          ...(categories && { categories }),
        },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: [
              ...columns,
              { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
            ],
            schema: { openAPIV3Schema: structuralSchema(served) },
          },
        ],
      },
    },
    parse: (document) => checkDocument(offline, document) as T,
    validate: (value) => {
      const object = { apiVersion, kind, ...(isRecord(value) && value) };
      const placeOf = (path?: FieldPath): Place => ({ source: kind, path });
      return checkDocument(offline, { object, placeOf }) as T;
    },
  };
}

/**
 * A document as `schema` reads it, with nulls dropped as the API server drops them.
 * @throws DocumentError naming the first mistake, and a near name if there is one.
 */
export function checkDocument<S extends z.ZodType>(
  schema: S,
  { object, placeOf }: ManifestDocument,
): z.output<S> {
  const result = schema.safeParse(withoutNulls(object), { error: describeIssue });
  if (result.success) return result.data;
  // A misspelt field is the cause, and the missing one only its effect.
  const { issues } = result.error;
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
  const path = unknown ? [...unknown.path, unknown.keys[0]] : issues[0]?.path;
  throw new DocumentError(
    placeOf(path as FieldPath),
    (unknown ?? issues[0])?.message ?? 'is not valid',
  );
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const hint = (word: unknown, names: string[]): string => {
    const meant = typeof word === 'string' && nearest(word, names);
    return meant ? `; did you mean "${meant}"?` : '';
  };
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'unrecognized_keys') {
    const fields = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    return `unknown field${hint(issue.keys[0], fields)}`;
  }
  if (issue.code !== 'invalid_value') return undefined;
  const names = issue.values.map(String);
  if (names.length === 1) return `must be "${names.join()}"`;
  return `must be one of ${names.map((name) => `"${name}"`).join(', ')}${hint(issue.input, names)}`;
}

/** The name of most objects: a DNS subdomain. */
export function objectName(maxLength = 253): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .regex(
      /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
      'must be lower-case letters, digits, "-" and "."',
    );
}

export function namespaceName(): z.ZodString {
  return z
    .string()
    .max(63)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'must be lower-case letters, digits and "-"');
}

/** A whole number or text, such as `1` or `25%`. */
export function intOrString(): z.ZodType<number | string> {
  return z.union([z.int(), z.string()]).meta({ 'x-kubernetes-int-or-string': true });
}

/** An object whose fields the API server keeps without checking them. */
export function anyObject(): z.ZodType<Record<string, unknown>> {
  return z.looseObject({});
}

/** The standard `status.conditions`. */
export const conditionList = z
  .array(
    z.object({
      type: z.string(),
      status: z.enum(['True', 'False', 'Unknown']),
      reason: z.string(),
      message: z.string(),
      lastTransitionTime: z.string().meta({ format: 'date-time' }),
      observedGeneration: z.int().optional(),
    }),
  )
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

/** A printer column with the status of a condition. */
export function conditionColumn(type: string): PrinterColumn {
  return { name: type, type: 'string', jsonPath: conditionPath(type, 'status') };
}

/** A column with the message of a condition, which shows only with `-o wide`. */
export function messageColumn(name: string, type: string): PrinterColumn {
  return { name, type: 'string', jsonPath: conditionPath(type, 'message'), priority: 1 };
}

function conditionPath(type: string, field: string): string {
  return `.status.conditions[?(@.type=="${type}")].${field}`;
}

export interface Rule<T> {
  /** The CEL expression that the API server checks. */
  readonly cel: string;
  /** The same test in code, for use offline. Leave it out only if `cel` reads `oldSelf`. */
  readonly holds?: (value: T) => boolean;
  readonly message: string;
}

/** Adds rules that a plain schema cannot state. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  const meta = schema.meta();
  const earlier = (meta?.['x-kubernetes-validations'] ?? []) as unknown[];
  const validations = rules.map(({ cel, message }) => ({ rule: cel, message }));
  return rules
    .reduce(
      (refined, { holds, message }) => (holds ? refined.refine(holds, message) : refined),
      schema,
    )
    .meta({ ...meta, 'x-kubernetes-validations': [...earlier, ...validations] });
}

/** The subset of OpenAPI 3.0 that the API server accepts in a CRD. */
function structuralSchema(schema: z.ZodType): Schema {
  const jsonSchema = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    // The API server would not run it, so objects would not have the type that the schema gives.
    override: ({ zodSchema, jsonSchema: node }) => {
      if (zodSchema instanceof z.ZodPipe) node[TRANSFORM] = true;
    },
  });
  return toStructural(jsonSchema, []);
}

function toStructural(node: Schema, path: readonly string[]): Schema {
  const { anyOf, oneOf, allOf, $ref, properties, additionalProperties, items, ...result } = node;
  // From zod's `readonly` and `base64`. A CRD has no such keywords, and they check nothing.
  delete result.readOnly;
  delete result.contentEncoding;
  if (result['x-kubernetes-int-or-string']) return result;
  if (anyOf ?? oneOf ?? allOf ?? $ref ?? node[TRANSFORM]) {
    throw new Error(
      `${path.join('.')}: A CRD cannot hold a union, an intersection, a cycle or a transform; use intOrString() or withRules().`,
    );
  }
  if (result.type === 'integer') {
    if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
    if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  }
  if (isRecord(items)) result.items = toStructural(items, path);
  if (isRecord(properties) && Object.keys(properties).length > 0) {
    result.properties = Object.fromEntries(
      Object.entries(properties).map(([name, field]) => [
        name,
        toStructural(field as Schema, [...path, name]),
      ]),
    );
  }
  const others = isRecord(additionalProperties) ? additionalProperties : undefined;
  if (others && Object.keys(others).length > 0)
    result.additionalProperties = toStructural(others, path);
  else if (others ?? !result.type) result['x-kubernetes-preserve-unknown-fields'] = true;
  return result;
}

/** The API server drops a field that is null, such as a key with nothing after it. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, field]) => field !== null)
      .map(([name, field]) => [name, withoutNulls(field)]),
  );
}
