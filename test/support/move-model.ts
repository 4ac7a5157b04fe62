// The objects of one move and the controllers that act on them, with each step as an event of its own,
// so that a seeded schedule can put them in any order.
import { MOVE } from '../../src/claims/moving.js';
import { holdsIn } from '../../src/moves/hold.js';
import { isAnchor } from '../../src/moves/mover-state.js';
import { namesClaim } from '../../src/moves/plan/facts.js';

export const NAMESPACE = 'shop';
export const CLAIM = 'data-db-0';
const PROTECTION = 'kubernetes.io/pvc-protection';
const KINDS = ['persistentvolumeclaims', 'persistentvolumes', 'pods', 'namespaces', 'volumemoves'];

function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || value === undefined) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

export class MoveModel {
  nowMs = Date.parse('2026-03-01T12:00:00Z');
  /** By kind and name. An object is never changed in place, so facts that were read stay as they were. */
  objects = Object.fromEntries(KINDS.map((kind) => [kind, new Map()]));
  /** The words on each volume's disk. */
  disks = new Map();
  /** The words that the workload was told are stored. */
  acknowledged = [];
  /** The names that admission holds, which lag behind the namespace. */
  enforced = [];
  /** Whether the workload's last write moved no file's time. */
  hasHiddenWrite = false;
  /** Every write, for the report of a failure. */
  history = [];
  #counter = 0;

  constructor({ oldPolicy, newPolicy }) {
    this.policies = { slow: oldPolicy, fast: newPolicy };
    this.create('namespaces', { metadata: { name: NAMESPACE } });
  }

  get = (kind, name) => this.objects[kind].get(name);
  all = (kind) => [...this.objects[kind].values()];
  claim = (name = CLAIM) => this.get('persistentvolumeclaims', name);
  volume = (name) => this.get('persistentvolumes', name);
  diskOf = (name = CLAIM) => this.disks.get(this.claim(name)?.spec.volumeName);
  get move() {
    return this.get('volumemoves', 'move');
  }
  get namespace() {
    return this.get('namespaces', NAMESPACE);
  }

  /** Like the writes below, it gives false if the API server would refuse. */
  create(kind, object) {
    if (this.get(kind, object.metadata.name)) return false;
    const isClaim = kind === 'persistentvolumeclaims';
    const metadata = {
      ...object.metadata,
      uid: `${++this.#counter}-uid`,
      creationTimestamp: new Date(this.nowMs).toISOString().replace(/\.\d+Z/, 'Z'),
      ...(isClaim && { finalizers: [PROTECTION] }),
    };
    const status = kind === 'volumemoves' ? undefined : { phase: 'Pending' };
    return this.#store(kind, { status, ...object, metadata });
  }

  /** It is guarded by the version of `object`. */
  patch(kind, { metadata }, patch) {
    const live = this.get(kind, metadata.name);
    if (live?.metadata.resourceVersion !== metadata.resourceVersion) return false;
    return this.#store(kind, merged(live, patch));
  }

  replace(kind, object, fields) {
    const isCurrent = this.get(kind, object.metadata.name) === object;
    return isCurrent && this.#store(kind, { ...object, ...fields });
  }

  delete(kind, { metadata }) {
    const live = this.get(kind, metadata.name);
    const guard = kind === 'pods' ? 'uid' : 'resourceVersion';
    if (live?.metadata[guard] !== metadata[guard]) return false;
    const deletionTimestamp = new Date(this.nowMs).toISOString();
    return this.#store(kind, merged(live, { metadata: { deletionTimestamp } }));
  }

  #store(kind, object) {
    const { name, deletionTimestamp, finalizers = [] } = object.metadata;
    const isStopping = kind === 'pods' && object.status.phase === 'Running';
    const metadata = { ...object.metadata, resourceVersion: String(++this.#counter) };
    if (deletionTimestamp && finalizers.length === 0 && !isStopping)
      this.objects[kind].delete(name);
    else this.objects[kind].set(name, { ...object, metadata });
    const state = deletionTimestamp ? 'deleted' : (object.status?.phase ?? '');
    const claimRef = JSON.stringify(object.spec?.claimRef ?? object.metadata.annotations) ?? '';
    this.history.push(`${kind}/${name} ${state} ${object.status?.reason ?? ''} ${claimRef}`);
    return true;
  }

  /** What Kubernetes, the provisioner and kubelet could do now. Each may be picked, or left for later. */
  events() {
    const held = [...holdsIn(this.namespace).values()].flat();
    return [
      held.join() !== this.enforced.join() && (() => (this.enforced = held)),
      this.#statefulSetEvent(),
      ...this.all('persistentvolumeclaims').map((it) => this.#claimEvent(it)),
      ...this.all('persistentvolumes').map((it) => this.#volumeEvent(it)),
      ...this.all('pods').map((it) => this.#podEvent(it)),
    ].filter(Boolean);
  }

  /** The workload writes until the moment that it stops. */
  write(isHidden) {
    if (this.get('pods', 'db-0')?.status.phase !== 'Running') return;
    const word = `w${++this.#counter}`;
    this.diskOf().push(word);
    this.acknowledged.push(word);
    this.hasHiddenWrite = isHidden;
  }

  startWorkload() {
    const ownerReferences = [{ kind: 'StatefulSet', name: 'db', uid: 'db', controller: true }];
    this.create('pods', {
      metadata: { name: 'db-0', namespace: NAMESPACE, ownerReferences },
      spec: { nodeName: 'n1', volumes: [{ persistentVolumeClaim: { claimName: CLAIM } }] },
    });
  }

  endMover(pod, result) {
    const exitCode = Number(result.outcome !== 'Done');
    const state = { terminated: { exitCode, message: JSON.stringify(result) } };
    const status = {
      phase: exitCode ? 'Failed' : 'Succeeded',
      containerStatuses: [{ name: 'mover', state }],
    };
    this.replace('pods', pod, { status });
  }

  #statefulSetEvent() {
    if (this.get('pods', 'db-0') || this.enforced.includes(CLAIM)) return undefined;
    if (this.claim())
      return !this.claim().metadata.deletionTimestamp && (() => this.startWorkload());
    return () =>
      this.create('persistentvolumeclaims', {
        metadata: { name: CLAIM, namespace: NAMESPACE, labels: { app: 'db' } },
        spec: { storageClassName: 'slow', resources: { requests: { storage: '10Gi' } } },
      });
  }

  #claimEvent(claim) {
    const { name, namespace, uid, deletionTimestamp } = claim.metadata;
    const patchClaim = (patch) => this.patch('persistentvolumeclaims', claim, patch);
    if (deletionTimestamp) {
      const isUsed = this.all('pods').some((pod) => namesClaim(pod, name));
      return !isUsed && (() => patchClaim({ metadata: { finalizers: [] } }));
    }
    if (claim.status.phase === 'Bound') return undefined;
    const volumeName = claim.spec.volumeName ?? `pvc-${uid}`;
    const volume = this.volume(volumeName);
    if (!volume) return !claim.spec.volumeName && (() => this.#provision(claim, volumeName));
    const { claimRef } = volume.spec;
    if (claimRef.uid === uid) {
      return () => patchClaim({ spec: { volumeName }, status: { phase: 'Bound' } });
    }
    const bound = { spec: { claimRef: { namespace, name, uid } }, status: { phase: 'Bound' } };
    const isReserved = !claimRef.uid && claimRef.name === name;
    return isReserved && (() => this.patch('persistentvolumes', volume, bound));
  }

  #provision({ metadata: { name, namespace, uid }, spec }, volumeName) {
    this.disks.set(volumeName, []);
    this.create('persistentvolumes', {
      metadata: { name: volumeName, annotations: { 'pv.kubernetes.io/provisioned-by': 'model' } },
      spec: {
        claimRef: { namespace, name, uid },
        persistentVolumeReclaimPolicy: this.policies[spec.storageClassName],
      },
      status: { phase: 'Bound' },
    });
  }

  #volumeEvent(volume) {
    const { claimRef, persistentVolumeReclaimPolicy } = volume.spec;
    const isClaimed = this.claim(claimRef.name)?.metadata.uid === claimRef.uid;
    const phase = claimRef.uid ? (isClaimed ? 'Bound' : 'Released') : 'Available';
    if (volume.status.phase !== phase) {
      return () => this.patch('persistentvolumes', volume, { status: { phase } });
    }
    if (phase !== 'Released' || persistentVolumeReclaimPolicy !== 'Delete') return undefined;
    return () => {
      this.disks.delete(volume.metadata.name);
      this.delete('persistentvolumes', volume);
    };
  }

  #podEvent(pod) {
    const { metadata, spec, status } = pod;
    const isMover = metadata.annotations?.[MOVE] !== undefined;
    if (metadata.deletionTimestamp) {
      return () => this.patch('pods', pod, { status: { phase: 'Failed' } });
    }
    const isAtWork = isMover && !isAnchor(pod);
    if (status.phase === 'Running') return isAtWork && (() => this.#runMover(pod));
    const claims = spec.volumes.flatMap(({ persistentVolumeClaim: it }) =>
      it ? [this.claim(it.claimName)] : [],
    );
    if (status.phase !== 'Pending' || claims.some((it) => it?.status.phase !== 'Bound')) {
      return undefined;
    }
    const running = {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [{ name: isMover ? 'mover' : 'db', state: { running: {} } }],
    };
    return () => this.patch('pods', pod, { status: running });
  }

  #runMover(pod) {
    const [task] = pod.spec.containers[0].args;
    const [source, target] = ['source', 'target'].map((name) => {
      const volume = pod.spec.volumes.find((it) => it.name === name);
      return volume && this.diskOf(volume.persistentVolumeClaim.claimName);
    });
    if (task === 'verify' && source.join() !== target.join()) {
      return this.endMover(pod, { outcome: 'Differs', message: 'It differs.' });
    }
    if (['copy', 'finish', 'recopy'].includes(task)) {
      const isMissed = task === 'finish' && this.hasHiddenWrite;
      target.splice(0, Infinity, ...(isMissed ? source.slice(0, -1) : source));
    }
    const space = { capacityBytes: 1 << 30, availableBytes: 1 << 30 };
    const data = source && { bytes: source.length, inodes: 1 };
    return this.endMover(pod, { outcome: 'Done', source: data, target: space });
  }
}
