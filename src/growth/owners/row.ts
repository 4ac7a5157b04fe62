import { UserError } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { defineResource, resourceName, type Resource } from '../../kube/resource.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { fillPath, formatPath, parsePath, SIZE_PATH, type FieldPath } from './field-path.js';
import type { ClaimOwnerSpec, OwnerResource, OwnerVolume } from './kind.js';
import type { OwnerLookup, Ownership } from './owner.js';
import { fill, partsOfName, placeholdersIn, type Values } from './template.js';

const MOST_SHARED = 500;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/;

type Labels = Values['labels'];
type LabelList = readonly (readonly [string, string])[];

interface Volume {
  readonly claimName: string;
  readonly holds: string;
  readonly labels: LabelList;
  readonly sizeFields: readonly FieldPath[];
  readonly growsItselfIf: readonly FieldPath[];
  readonly placeholders: readonly string[];
  /** By the values of the placeholders. */
  readonly filled: Map<string, FilledVolume | undefined>;
}

type FilledVolume = Pick<Ownership, 'holds' | 'field' | 'lookup'>;

const UNKNOWN_VOLUME: FilledVolume = { holds: '', field: 'the size of this volume' };

export function resourceAt(
  resource: OwnerResource,
  version = resource.versions[0] ?? '',
): Resource {
  return defineResource({ ...resource, version, namespaced: true });
}

/** One row of the table, with its paths parsed. */
export class Row {
  readonly #about: Pick<Ownership, 'row' | 'operator' | 'resource' | 'writes'>;
  readonly #nameLabel: string;
  readonly #labels: LabelList;
  readonly #withoutLabels: readonly string[];
  readonly #sharedLabels: readonly string[] | undefined;
  readonly #volumes: readonly Volume[];
  readonly #lookup: Omit<OwnerLookup, 'sizeFields' | 'growsItselfIf'>;

  /** It checks only what it must, since the API server has held the spec to its schema. */
  constructor(row: string, spec: ClaimOwnerSpec) {
    const { operator = row, resource, nameLabel, writes, volumes, autoscaler } = spec;
    if (!resource?.versions.length || !nameLabel || !writes || !volumes?.length) {
      throw new UserError('it needs resource, nameLabel, writes and volumes');
    }
    if (!['Claims', 'Owner', 'Both'].includes(writes)) {
      throw new UserError('writes must be Claims, Owner or Both');
    }
    this.#about = { row, operator, resource: resourceAt(resource), writes };
    this.#nameLabel = nameLabel;
    this.#labels = Object.entries(spec.matchLabels ?? {});
    this.#withoutLabels = [...(spec.withoutLabels ?? [])];
    this.#sharedLabels = spec.sharedLabels;
    const settings = [spec.needsOneOf, spec.claimsOnlyIf, spec.ordinalsField].flatMap(
      (it) => it ?? [],
    );
    this.#volumes = volumes.map((volume) => parseVolume(volume, settings));
    if (autoscaler) parseAll([autoscaler.nameField, autoscaler.growsIf]);
    this.#lookup = {
      versions: resource.versions,
      needsOneOf: parseAll(spec.needsOneOf),
      claimsOnlyIf: parseAll(spec.claimsOnlyIf),
      ordinalsField: spec.ordinalsField === undefined ? undefined : parsePath(spec.ordinalsField),
      autoscaler,
    };
  }

  ownershipOf({ metadata }: PersistentVolumeClaim): Ownership | undefined {
    const { labels = {}, namespace = '' } = metadata;
    const label = member(labels, this.#nameLabel);
    if (typeof label !== 'string' || !hasAll(labels, this.#labels)) return undefined;
    if (this.#withoutLabels.some((key) => Object.hasOwn(labels, key))) return undefined;
    // Whoever may edit the claim wrote the label, and the name goes into the path of a request.
    const name = OBJECT_NAME.test(label) ? label : '';
    const found = name ? this.#volumeOf(metadata.name, labels) : undefined;
    // An operator that would break keeps its claim, even if the field is unknown.
    if (!found && this.#about.writes !== 'Owner') return undefined;
    const { holds, field, lookup } = found ?? UNKNOWN_VOLUME;
    const { row, operator, resource, writes } = this.#about;
    const sharedLabels = this.#sharedLabels?.map((key) => [key, labels[key] ?? ''] as const);
    const place = [resourceName(resource), namespace, name, ...(sharedLabels ?? [])];
    const setKey = [...place, found ? field : metadata.name].join('/');
    const mayGrowItself = lookup !== undefined && hasSettings(lookup);
    return {
      row,
      operator,
      resource,
      writes,
      namespace,
      name,
      sharedLabels,
      field,
      setKey,
      holds,
      mayGrowItself,
      lookup,
    };
  }

  #volumeOf(claimName: string, labels: Labels): FilledVolume | undefined {
    for (const volume of this.#volumes) {
      if (!hasAll(labels, volume.labels)) continue;
      const parts = volume.claimName
        ? partsOfName(volume.claimName, claimName, { labels })
        : new Map<string, string>();
      const filled = parts && this.#shared(volume, { labels, parts });
      if (filled) return filled;
    }
    return undefined;
  }

  /** Most claims of a row have the same paths, and a copy for each would outweigh the claim. */
  #shared(volume: Volume, values: Values): FilledVolume | undefined {
    const key = JSON.stringify(volume.placeholders.map((it) => fill(it, values)));
    if (volume.filled.size === MOST_SHARED) volume.filled.clear();
    if (!volume.filled.has(key)) volume.filled.set(key, this.#fill(volume, values));
    return volume.filled.get(key);
  }

  #fill(volume: Volume, values: Values): FilledVolume | undefined {
    const filled = (paths: readonly FieldPath[]): FieldPath[] =>
      paths.map((path) => fillPath(path, values)).filter((path) => path !== undefined);
    const sizeFields = filled(volume.sizeFields);
    const holds = fill(volume.holds, values);
    if (!sizeFields[0] || holds === undefined) return undefined;
    const { needsOneOf, claimsOnlyIf, ordinalsField } = this.#lookup;
    const lookup = {
      ...this.#lookup,
      sizeFields,
      growsItselfIf: filled(volume.growsItselfIf),
      needsOneOf: filled(needsOneOf),
      claimsOnlyIf: filled(claimsOnlyIf),
      ordinalsField: ordinalsField && fillPath(ordinalsField, values),
    };
    return { holds, field: formatPath(sizeFields[0]), lookup };
  }
}

function parseVolume(volume: OwnerVolume, settings: readonly string[]): Volume {
  const { claimName = '', holds = '', sizeFields, growsItselfIf = [] } = volume;
  const placeholders = placeholdersIn([holds, ...sizeFields, ...growsItselfIf, ...settings].join());
  const named = placeholdersIn(claimName);
  const unknown = placeholders.find((it) => it.startsWith('<') && !named.includes(it));
  if (unknown) throw new UserError(`it uses ${unknown}, which its claimName does not have`);
  return {
    claimName,
    holds,
    placeholders,
    filled: new Map(),
    labels: Object.entries(volume.matchLabels ?? {}),
    sizeFields: sizeFields.map((text) => parsePath(text, SIZE_PATH)),
    growsItselfIf: parseAll(growsItselfIf),
  };
}

function hasSettings({ growsItselfIf, claimsOnlyIf, autoscaler }: OwnerLookup): boolean {
  return growsItselfIf.length + claimsOnlyIf.length > 0 || autoscaler !== undefined;
}

function hasAll(labels: Labels, wanted: LabelList): boolean {
  return wanted.every(([key, value]) => labels[key] === value);
}

function parseAll(texts: readonly string[] = []): FieldPath[] {
  return texts.map((text) => parsePath(text));
}
