import type { ObjectPlan } from '../drivers/sync/plan-object.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';

export interface Outcome {
  /** The object as the server would keep it; `undefined` if it would go. */
  readonly after: KubeObject | undefined;
  readonly isRecreated?: boolean;
}

/** What the operator wants for one object. */
export type Intent = {
  readonly resource: Resource;
  readonly remark?: string | undefined;
  /** Present if the dry run has been made already, because later steps depend on it. */
  readonly outcome?: Outcome | undefined;
} & (
  | ({
      readonly action: 'apply';
      readonly live: KubeObject | undefined;
      /** Adoption removes the object's owner references. */
      readonly isAdoption?: boolean;
    } & ObjectPlan)
  /** `desired` is the whole object, with what others wrote in it. */
  | { readonly action: 'edit'; readonly live: KubeObject | undefined; readonly desired: KubeObject }
  | { readonly action: 'prune'; readonly live: KubeObject }
);
