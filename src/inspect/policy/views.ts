// Plain JSON, as `diff` and `explain` print it. Sizes are Kubernetes quantities, and so exact.
import type { Gap } from '../collection.js';
import type { Explanation, Remark } from '../views.js';

export interface ClaimRef {
  readonly namespace: string;
  readonly name: string;
}

/** What makes a claim grow. */
export type Ruler =
  | { readonly kind: 'GrowthPolicy'; readonly name: string }
  | { readonly kind: 'Annotations' | 'Nothing' };

interface Planned extends ClaimRef {
  /** Set if the policy is only a ceiling over the claim. */
  readonly follows?: Ruler | undefined;
  readonly reason: string;
  readonly message: string;
}

export interface GrowthRow extends Planned {
  readonly from: string;
  readonly to: string;
  /** Whether Stowage leaves the request to the claim's operator. */
  readonly isRaisedByOwner: boolean;
}

export interface BlockedRow extends Planned {
  /** Whether this is what the operator recorded, and no plan of the command's. */
  readonly isRecorded: boolean;
}

export interface OwnerRow extends ClaimRef {
  readonly kind: string;
  /** The name that `--owners` takes. */
  readonly owner: string;
  readonly field: string;
  /** Missing if the owner could not be read. */
  readonly from?: string | undefined;
  readonly to: string;
  readonly isRecommendation: boolean;
}

/** What one policy does now with the claims that follow it, or that it is a ceiling over. */
export interface PolicyView {
  readonly name: string;
  readonly mode: 'Grow' | 'Recommend';
  readonly isCeiling: boolean;
  readonly warnings: readonly Remark[];
  /** The claims that follow it, as in its status. */
  readonly matched: number;
  /** If not, the counts and the total may be too low. */
  readonly seesAllClaims: boolean;
  /** Claims that it selects, and that follow a policy which goes first. */
  readonly outranked: readonly { readonly policy: string; readonly claims: number }[];
  /** The fullest first. */
  readonly grows: readonly GrowthRow[];
  readonly recommends: readonly GrowthRow[];
  readonly owners: readonly OwnerRow[];
  readonly blocked: readonly BlockedRow[];
  /** Whether these should grow is unknown. */
  readonly unmeasured: readonly Planned[];
  /** Those that are being resized, or that growth does not look at, such as raw block volumes. */
  readonly passedOver: readonly Planned[];
  readonly withEnoughRoom: number;
  readonly total: {
    /** The sum that `totalLimit` bounds. Missing if a size cannot be read. */
    readonly requested?: string | undefined;
    /** By `grows`, and by `recommends`. */
    readonly added: string;
    readonly recommended: string;
    readonly limit?: string | undefined;
  };
  /** What may bound the growth and could not be checked. */
  readonly unchecked: readonly string[];
}

export interface PolicyDiff extends PolicyView {
  readonly change: 'New' | 'Changed' | 'Unchanged';
  readonly takesOver: readonly (ClaimRef & { readonly from: Ruler })[];
  readonly givesUp: readonly (ClaimRef & { readonly to: Ruler })[];
  /** Claims that something else drives, and that come under this ceiling or leave it. */
  readonly binds: readonly (ClaimRef & { readonly follows: Ruler })[];
  readonly releases: PolicyDiff['binds'];
  /** Claims that would follow it, and that without it are due for something else. */
  readonly replaces: readonly PlanChange[];
}

export interface PlanSummary {
  readonly action: 'grow' | 'recommend' | 'block' | 'none';
  readonly reason: string;
  readonly to?: string | undefined;
}

export interface PlanChange extends ClaimRef {
  readonly follows: Ruler;
  readonly before: PlanSummary;
  readonly after: PlanSummary;
}

/** What applying some GrowthPolicies and ClaimOwners would do. */
export interface GrowthDiff {
  readonly policies: readonly PolicyDiff[];
  /** Claims that do not follow those policies, and whose plan changes all the same. */
  readonly others: readonly PlanChange[];
  readonly warnings: readonly Remark[];
  readonly gaps: readonly Gap[];
  readonly hasChanges: boolean;
}

export interface PolicyExplanation extends Explanation {
  readonly conditions: readonly (Remark & { readonly type: string; readonly status: string })[];
  readonly policy: PolicyView;
}
