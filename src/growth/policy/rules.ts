import { parseDuration } from '../../base/duration.js';
import { messageOf, UserError } from '../../base/errors.js';
import { merged } from '../../base/merged.js';
import { parseQuantity } from '../../kube/quantity.js';
import type {
  PersistentVolume,
  PersistentVolumeClaim,
  StorageClass,
} from '../../kube/resources.js';
import { amountOf, GIBIBYTE, larger, parseAmount, parseShare, parseSize } from './amount.js';
import type { Amount, Share } from './amount.js';
import type { GrowthPolicy } from './policy.js';

/** The prefix of pvc-autoresizer's annotations. */
export const AUTORESIZER = 'resize.topolvm.io/';

/** For a policy that sets none. */
export const DEFAULT_THRESHOLDS = { usedAbove: '80%', inodesUsedAbove: '90%' };

const UNBOUNDED: Caps = { limitBytes: 2n ** 63n - 1n, budgets: [] };
const TEN_PERCENT = parseShare('10%');
const EBS = ['ebs.csi.aws.com', 'ebs.csi.eks.amazonaws.com', 'kubernetes.io/aws-ebs'];
const EBS_BUDGET = { resizes: 4, perMs: 24 * 3_600_000 };

/** When there is too little left of something: in a policy's terms, or in pvc-autoresizer's. */
export type Trigger = { readonly usedAbove: Share } | { readonly freeBelow: Amount };

export interface Budget {
  readonly resizes: number;
  readonly perMs: number;
  /** The policy that sets it, unless it is a default. */
  readonly policy?: string | undefined;
}

/** What bounds one claim, whatever drives it. */
export interface Caps {
  readonly limitBytes: bigint;
  /** The policy that sets the limit, unless the claim's annotation is lower. */
  readonly limitPolicy?: string | undefined;
  readonly budgets: readonly Budget[];
}

/** How one claim grows. */
export interface GrowthRules extends Caps {
  readonly onlyRecommends: boolean;
  readonly space: Trigger;
  readonly inodes: Trigger;
  readonly increase: Amount;
  readonly minIncreaseBytes?: bigint | undefined;
  readonly roundToBytes: bigint;
  readonly lookaheadMs?: number | undefined;
  readonly groupBy?: string | undefined;
  readonly updatesOwners?: boolean;
  readonly totalLimitBytes?: bigint | undefined;
}

export interface RuleFacts {
  readonly claim: PersistentVolumeClaim;
  readonly storageClass?: StorageClass | undefined;
  readonly volume?: PersistentVolume | undefined;
  /** The one that wins among those that match. */
  readonly policy?: GrowthPolicy | undefined;
  /** All with `ceiling: true` that match, which may include `policy`. */
  readonly ceilings?: readonly GrowthPolicy[] | undefined;
}

/**
 * The claim's annotations laid over its policy, whose limit, budget and `Recommend` still bind, as
 * do the caps of its ceilings.
 *
 * @param isAskedByClaim Whether the annotations count even if the StorageClass does not enable them.
 * @throws UserError naming the annotation or the field that cannot be read.
 */
export function rulesFor(
  facts: RuleFacts,
  isAskedByClaim = false,
): GrowthRules | 'NotManaged' | 'OptedOut' {
  const { claim, storageClass, policy, ceilings } = facts;
  const isEnabled = storageClass?.metadata.annotations?.[`${AUTORESIZER}enabled`] === 'true';
  if (!policy && !isEnabled && !isAskedByClaim) return 'NotManaged';
  const annotated = <T>(name: string, parse: (text: string) => T): T | undefined => {
    const text = claim.metadata.annotations?.[AUTORESIZER + name];
    return text ? named(`the annotation ${AUTORESIZER}${name}`, text, parse) : undefined;
  };
  const limit = annotated('storage_limit', (text) =>
    parseQuantity(text) === 0n ? 0n : parseSize(text),
  );
  if (limit === 0n) return 'OptedOut';
  const base = policy ? policyRules(policy) : limit && autoresizerRules(limit);
  if (!base) return 'NotManaged';

  const space = annotated('threshold', parseAmount);
  const inodes = annotated('inodes-threshold', parseShare);
  const isLower = limit !== undefined && limit < base.limitBytes;
  const own: Caps = {
    limitBytes: isLower ? limit : base.limitBytes,
    limitPolicy: isLower ? undefined : base.limitPolicy,
    budgets: base.budgets.length === 0 && isOnEbs(facts) ? [EBS_BUDGET] : base.budgets,
  };
  return merged(base, {
    space: space ? { freeBelow: space } : base.space,
    inodes: inodes ? { freeBelow: inodes } : base.inodes,
    increase: annotated('increase', parseAmount) ?? base.increase,
    ...underCeilings(ceilings, own),
  });
}

/** @throws UserError naming the field that cannot be read. */
export function underCeilings(ceilings: readonly GrowthPolicy[] = [], caps = UNBOUNDED): Caps {
  return ceilings.map(policyRules).reduce<Caps>((held, ceiling) => {
    const { limitBytes, limitPolicy } = ceiling.limitBytes <= held.limitBytes ? ceiling : held;
    return { limitBytes, limitPolicy, budgets: [...held.budgets, ...ceiling.budgets] };
  }, caps);
}

/** The usual step for a volume of this size. */
export function increaseOf({ increase, minIncreaseBytes }: GrowthRules, bytes: bigint): bigint {
  return larger(amountOf(increase, bytes), minIncreaseBytes ?? 0n);
}

const parsedPolicies = new WeakMap<GrowthPolicy, GrowthRules>();

/** @throws UserError naming the field that cannot be read. */
export function policyRules(policy: GrowthPolicy): GrowthRules {
  const known = parsedPolicies.get(policy);
  if (known) return known;
  const { limit, mode, lookahead, budget, minIncrease, totalLimit, groupBy, owners } = policy.spec;
  const {
    usedAbove = DEFAULT_THRESHOLDS.usedAbove,
    inodesUsedAbove = DEFAULT_THRESHOLDS.inodesUsedAbove,
    increase = '20%',
    roundTo = '1Gi',
  } = policy.spec;
  const field = <T>(name: string, text: string, parse: (text: string) => T): T =>
    named(`${name} of the GrowthPolicy ${policy.metadata.name}`, text, parse);
  const rules = {
    onlyRecommends: mode === 'Recommend',
    limitBytes: field('limit', limit, parseSize),
    limitPolicy: policy.metadata.name,
    space: { usedAbove: field('usedAbove', usedAbove, parseShare) },
    inodes: { usedAbove: field('inodesUsedAbove', inodesUsedAbove, parseShare) },
    increase: field('increase', increase, (text) => parseAmount(text, 1000n)),
    roundToBytes: field('roundTo', roundTo, parseSize),
    lookaheadMs: lookahead === undefined ? undefined : field('lookahead', lookahead, parseDuration),
    minIncreaseBytes: minIncrease ? field('minIncrease', minIncrease, parseSize) : undefined,
    totalLimitBytes: totalLimit ? field('totalLimit', totalLimit, parseSize) : undefined,
    budgets: (budget ? [budget] : []).map(({ resizes, per }) => ({
      resizes,
      perMs: field('budget.per', per, parseDuration),
      policy: policy.metadata.name,
    })),
    groupBy,
    updatesOwners: owners === 'Update',
  };
  // Cached objects are frozen; any other might still be edited.
  if (Object.isFrozen(policy)) parsedPolicies.set(policy, rules);
  return rules;
}

function autoresizerRules(limitBytes: bigint): GrowthRules {
  const trigger = { freeBelow: TEN_PERCENT };
  return {
    onlyRecommends: false,
    limitBytes,
    budgets: [],
    space: trigger,
    inodes: trigger,
    increase: TEN_PERCENT,
    roundToBytes: GIBIBYTE,
  };
}

function isOnEbs({ storageClass, volume }: RuleFacts): boolean {
  const drivers = [storageClass?.provisioner, volume?.spec?.csi?.driver];
  return (
    volume?.spec?.awsElasticBlockStore !== undefined || EBS.some((name) => drivers.includes(name))
  );
}

function named<T>(what: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (error) {
    throw new UserError(`Cannot read ${what}: ${messageOf(error)}`);
  }
}
