import { parseDuration } from '../../base/duration.js';
import { messageOf, UserError } from '../../base/errors.js';
import { parseQuantity } from '../../kube/quantity.js';
import type {
  PersistentVolume,
  PersistentVolumeClaim,
  StorageClass,
} from '../../kube/resources.js';
import { parseAmount, parseShare, parseSize, smaller, type Amount, type Share } from './amount.js';
import type { GrowthPolicy } from './policy.js';

/** The prefix of pvc-autoresizer's annotations. */
export const AUTORESIZER = 'resize.topolvm.io/';

const GIBIBYTE = 1n << 30n;
const TEN_PERCENT = parseShare('10%');
const EBS = ['ebs.csi.aws.com', 'ebs.csi.eks.amazonaws.com', 'kubernetes.io/aws-ebs'];
const EBS_BUDGET = { resizes: 4, perMs: 24 * 3_600_000 };

/** When there is too little left of something: in a policy's terms, or in pvc-autoresizer's. */
export type Trigger = { readonly usedAbove: Share } | { readonly freeBelow: Amount };

/** How one claim grows. */
export interface GrowthRules {
  readonly onlyRecommends: boolean;
  readonly limitBytes: bigint;
  readonly space: Trigger;
  readonly inodes: Trigger;
  readonly increase: Amount;
  readonly roundToBytes: bigint;
  readonly lookaheadMs?: number | undefined;
  readonly budget?: { readonly resizes: number; readonly perMs: number } | undefined;
}

export interface RuleFacts {
  readonly claim: PersistentVolumeClaim;
  readonly storageClass?: StorageClass | undefined;
  readonly volume?: PersistentVolume | undefined;
  /** The one that wins among those that match. */
  readonly policy?: GrowthPolicy | undefined;
}

/**
 * The claim's annotations laid over its policy, whose limit, budget and `Recommend` still bind.
 *
 * @throws UserError naming the annotation or the field that cannot be read.
 */
export function rulesFor(facts: RuleFacts): GrowthRules | 'NotManaged' | 'OptedOut' {
  const { claim, storageClass, policy } = facts;
  if (!policy && storageClass?.metadata.annotations?.[`${AUTORESIZER}enabled`] !== 'true') {
    return 'NotManaged';
  }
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
  return {
    ...base,
    limitBytes: smaller(base.limitBytes, limit ?? base.limitBytes),
    space: space ? { freeBelow: space } : base.space,
    inodes: inodes ? { freeBelow: inodes } : base.inodes,
    increase: annotated('increase', parseAmount) ?? base.increase,
    budget: base.budget ?? (isOnEbs(facts) ? EBS_BUDGET : undefined),
  };
}

const parsedPolicies = new WeakMap<GrowthPolicy, GrowthRules>();

/** @throws UserError naming the field that cannot be read. */
export function policyRules(policy: GrowthPolicy): GrowthRules {
  const known = parsedPolicies.get(policy);
  if (known) return known;
  const { limit, mode, lookahead, budget } = policy.spec;
  const {
    usedAbove = '80%',
    inodesUsedAbove = '90%',
    increase = '20%',
    roundTo = '1Gi',
  } = policy.spec;
  const field = <T>(name: string, text: string, parse: (text: string) => T): T =>
    named(`${name} of the GrowthPolicy ${policy.metadata.name}`, text, parse);
  const rules = {
    onlyRecommends: mode === 'Recommend',
    limitBytes: field('limit', limit, parseSize),
    space: { usedAbove: field('usedAbove', usedAbove, parseShare) },
    inodes: { usedAbove: field('inodesUsedAbove', inodesUsedAbove, parseShare) },
    increase: field('increase', increase, (text) => parseAmount(text, 1000n)),
    roundToBytes: field('roundTo', roundTo, parseSize),
    lookaheadMs: lookahead === undefined ? undefined : field('lookahead', lookahead, parseDuration),
    budget: budget && {
      resizes: budget.resizes,
      perMs: field('budget.per', budget.per, parseDuration),
    },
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
