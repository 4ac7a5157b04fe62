import { asksForMore } from '../../claims/phase.js';
import * as kinds from '../../kube/resources.js';
import { trimNode } from '../../runtime/nodes.js';
import type { ClusterState } from '../cluster-state.js';
import { Collection, type Following } from '../collection.js';
import { OnDemand } from '../planning/on-demand.js';
import { trimAttachment, trimChainPod, trimCsiNode } from './trim.js';

/** What lies between a pod and its driver, beyond claims and volumes. It only reads. */
export class ChainInputs {
  readonly pods: Collection<kinds.Pod>;
  readonly nodes: Collection<kinds.Node>;
  readonly attachments: Collection<kinds.VolumeAttachment>;
  readonly csiNodes: Collection<kinds.CSINode>;
  readonly csiDrivers: Collection<kinds.CSIDriver>;
  /** An older resizer records a failure nowhere else. */
  readonly claimWarnings: OnDemand<kinds.Event>;
  readonly collections: readonly Pick<Collection<never>, 'follow' | 'gap' | 'isSettled'>[];

  /** @param namespace Of the pods. `undefined` is all. */
  constructor(state: ClusterState, namespace: string | undefined) {
    const { client } = state;
    this.collections = [
      (this.pods = new Collection(client, kinds.pods, { namespace, trim: trimChainPod })),
      (this.nodes = new Collection(client, kinds.nodes, { trim: trimNode })),
      (this.attachments = new Collection(client, kinds.volumeAttachments, {
        trim: trimAttachment,
      })),
      (this.csiNodes = new Collection(client, kinds.csiNodes, { trim: trimCsiNode })),
      (this.csiDrivers = new Collection(client, kinds.csiDrivers)),
    ];
    const fieldSelector = 'involvedObject.kind=PersistentVolumeClaim,type=Warning';
    this.claimWarnings = new OnDemand(
      new Collection(client, kinds.events, { namespace, fieldSelector }),
      () => state.claims.list().some(asksForMore),
    );
  }

  async followWhatIsNeeded(following: Following): Promise<void> {
    await this.claimWarnings.followIfNeeded(following);
  }
}
