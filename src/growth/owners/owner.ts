import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { FieldPath } from './field-path.js';
import type { Autoscaler } from './kind.js';

/** What a claim's labels say of the operator that owns it. Knowing this takes no permission. */
export interface Ownership {
  /** The table's row, which is the name that `--owners` takes. */
  readonly row: string;
  /** The operator's name, for messages. */
  readonly operator: string;
  readonly resource: Resource;
  readonly namespace: string;
  readonly name: string;
  /** A resource of that name with other values of these labels belongs to other claims. */
  readonly sharedLabels?: readonly (readonly [key: string, value: string])[] | undefined;
  /** Where the size is, for messages, such as `spec.storage.volumes[id=0].size`. */
  readonly field: string;
  /** Equal for the claims that take their size from one field of one resource. */
  readonly setKey: string;
  /** Empty for the main data, else what the claim holds, such as `wal`. A group never mixes them. */
  readonly holds: string;
  /** What `owners: Update` writes. With `Owner`, the operator breaks if its claim is raised. */
  readonly writes: 'Claims' | 'Owner' | 'Both';
  /** Whether only the cluster can tell if the operator grows this claim by itself. */
  readonly mayGrowItself: boolean;
  /** Absent if the claim's labels and name do not lead to a field. */
  readonly lookup?: OwnerLookup | undefined;
}

/** The paths of a row, filled in for one claim. `ClaimOwner`'s schema says what each means. */
export interface OwnerLookup {
  readonly versions: readonly string[];
  readonly sizeFields: readonly FieldPath[];
  readonly growsItselfIf: readonly FieldPath[];
  readonly needsOneOf: readonly FieldPath[];
  readonly claimsOnlyIf: readonly FieldPath[];
  readonly ordinalsField: FieldPath | undefined;
  readonly autoscaler: Autoscaler | undefined;
}

/** What was read of an owner. Spread it over the `Ownership`, since it may correct that. */
export interface OwnerState {
  /** Which of the row's fields holds the size. */
  readonly field?: string;
  /** `Claims` if a setting makes the operator leave its claims to others, also under `Respect`. */
  readonly writes?: Ownership['writes'];
  /** The resource as it was read. */
  readonly object?: KubeObject | undefined;
  /** The size in its field. Without one, the owner cannot be raised. */
  readonly sizeBytes?: bigint | undefined;
  /** Why it cannot be raised, or why raising it would grow no claim: whole sentences, with the cure. */
  readonly obstacle?: string | undefined;
  /** The setting by which the operator grows these claims itself, such as `spec.x.enabled is true`. */
  readonly growsItself?: string | undefined;
  /** Set if a permission is missing to tell `growsItself`: whole sentences, with the cure. */
  readonly doubt?: string | undefined;
  /** The ordinals of its present replicas, if it lists them. Claims with other ordinals were left behind. */
  readonly ordinals?: readonly number[] | undefined;
}

export interface Owner extends Ownership, Omit<OwnerState, 'field' | 'writes'> {}
