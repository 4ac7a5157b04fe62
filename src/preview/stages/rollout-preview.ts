import { messageOf } from '../../base/errors.js';
import { jsonEqual, member } from '../../base/json.js';
import { versionIdOf } from '../../drivers/rollout/begin.js';
import { warnOfFragileVolumes } from '../../drivers/rollout/fragile.js';
import { gateOf, isController, type Gate } from '../../drivers/rollout/gate.js';
import { isStaged, requestsOf } from '../../drivers/rollout/marks.js';
import { whyUnfitForProbes } from '../../drivers/rollout/probe.js';
import type { RolloutRecord } from '../../drivers/rollout/record.js';
import type { RolloutSpec } from '../../drivers/rollout/schema.js';
import { settingsOf, type RolloutSettings } from '../../drivers/rollout/settings.js';
import { RolloutStore } from '../../drivers/rollout/store.js';
import { describeFailure, isForward, summaryOf } from '../../drivers/rollout/view.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { storageClasses, type StorageClass } from '../../kube/resources.js';
import type { ClusterSnapshot } from '../cluster-snapshot.js';
import type { Intent } from '../intent.js';
import { restartsPods } from '../restarts.js';
import { forecastStages, type Stages } from './forecast.js';
import { readOutlook, type DaemonSetChange } from './outlook.js';
import { describeStages } from './text.js';

/** How a change would reach one driver's nodes. */
export interface RolloutForecast extends Partial<Stages> {
  /** Such as `StorageDriver nfs.csi.k8s.io`. */
  readonly driver: string;
  /** Absent for a driver that is not staged. */
  readonly summary?: string | undefined;
  readonly warnings: readonly string[];
}

export interface PreviewSubject {
  readonly resource: Resource;
  /** As it would be once the files are applied. */
  readonly instance: KubeObject;
  readonly spec: RolloutSpec | undefined;
  /** Where its record is kept. */
  readonly home: string;
  readonly driverNames: readonly string[];
}

type Finding = Omit<RolloutForecast, 'driver' | 'warnings'> & { readonly restartsPods?: boolean };

/** What `diff` says of one driver's rollout. It reads the operator's record, and writes nothing. */
export class RolloutPreview {
  /** Present for a version that has failed, of which the operator writes nothing. */
  gate: Gate | undefined;
  readonly #snapshot: ClusterSnapshot;
  readonly #subject: PreviewSubject;
  readonly #settings: RolloutSettings | undefined;
  readonly #title: string;
  #record: RolloutRecord | undefined;
  /** Whether the record is of the version that is asked for. */
  #isBegun = false;

  constructor(snapshot: ClusterSnapshot, subject: PreviewSubject) {
    this.#snapshot = snapshot;
    this.#subject = subject;
    this.#settings = settingsOf(subject.spec);
    this.#title = `${subject.resource.kind} ${keyOf(subject.instance)}`;
  }

  /** Call it before the dry runs. @param desired Gives the version's objects as the operator does. */
  async start(desired: () => readonly KubeObject[]): Promise<void> {
    const [snapshot, settings] = [this.#snapshot, this.#settings];
    const { resource, instance, home } = this.#subject;
    const live = settings && (await snapshot.live(resource, instance.metadata));
    if (!snapshot.cluster || !settings || !live) return;
    const { client, signal } = snapshot.cluster;
    const store = new RolloutStore(client, home, { ...instance, kind: resource.kind });
    const stored = await snapshot.attempt(`could not read the rollout of ${this.#title}`, () =>
      store.read(signal),
    );
    if (!stored && member(member(member(live, 'status'), 'rollout'), 'failure')) {
      snapshot.problems.add(
        `${this.#title} has a version that has failed, and no record of it was read in ${home}; name Stowage’s namespace with -n`,
      );
    }
    if (!stored) return;
    const isEdited = !jsonEqual(member(live, 'spec'), member(instance, 'spec'));
    const generation = (live.metadata.generation ?? 0) + Number(isEdited);
    const applied = { metadata: { ...instance.metadata, generation } };
    this.#record = stored.record;
    this.#isBegun = stored.record.version === versionIdOf(applied, settings, desired());
    if (this.#isBegun && stored.record.failure)
      this.gate = gateOf(stored.record.phase, stored.saved);
  }

  /** Tells the snapshot what follows from intents whose dry runs have been made. */
  async finish(intents: readonly Intent[]): Promise<void> {
    const snapshot = this.#snapshot;
    const settings = this.#settings;
    if (!snapshot.cluster) return;
    const changes = intents.flatMap(({ live, outcome }) =>
      live && outcome?.after ? { live, desired: outcome.after } : [],
    );
    const daemonSets = changes.filter(({ desired }) => desired.kind === 'DaemonSet');
    const isRestarted = ({ live, desired }: (typeof changes)[number]): boolean =>
      restartsPods(live, desired);
    const hasController = changes.some((it) => isController(it.desired) && isRestarted(it));
    const found = settings
      ? await snapshot.attempt(`could not foresee the stages of ${this.#title}`, () =>
          this.#foresee(settings, daemonSets as DaemonSetChange[], hasController),
        )
      : { restartsPods: daemonSets.some(isRestarted) };
    const { restartsPods: isDisturbing, ...forecast } = found ?? {};
    const warnings = isDisturbing ? await this.#warnings(intents) : [];
    if (forecast.summary ?? warnings[0])
      snapshot.rollouts.push({ driver: this.#title, ...forecast, warnings });
  }

  async #foresee(
    settings: RolloutSettings,
    changes: readonly DaemonSetChange[],
    hasController: boolean,
  ): Promise<Finding> {
    const { instance, driverNames } = this.#subject;
    const earlier = this.#record;
    const { isPaused } = requestsOf(instance);
    if (this.#isBegun && earlier?.failure) {
      const { failure } = earlier;
      const summary = `this version has failed, and is not tried again until you change the spec or run stowage rollout retry: ${describeFailure(failure)}`;
      return { failure, summary };
    }
    if (this.#isBegun && earlier && isForward(earlier.phase)) {
      const summary = `it is under way. ${summaryOf({ phase: earlier.phase, isPaused })}`;
      return { summary, restartsPods: true };
    }
    // A first installation has no stages.
    if (changes.length === 0) return {};
    const outlook = await readOutlook(this.#snapshot, changes, driverNames);
    const stages = forecastStages({ ...outlook, settings, earlier });
    if (stages.failure) {
      return { ...stages, summary: `it would fail at once: ${describeFailure(stages.failure)}` };
    }
    const restartsPods = stages.canaries.length + stages.batches.length > 0;
    const isTurnedOn = changes.some(({ live }) => !isStaged(live));
    const summary = [
      isPaused && !this.#isBegun && 'it is paused, so nothing changes until stowage rollout resume',
      isTurnedOn && `staging is turned on${restartsPods ? '' : ', which restarts no pod'}`,
      (restartsPods || hasController) && describeStages(stages, settings, hasController),
    ];
    return { ...stages, restartsPods, summary: summary.filter(Boolean).join('; ') || undefined };
  }

  /** They are advice, so what cannot be read leaves the diff complete. */
  async #warnings(intents: readonly Intent[]): Promise<string[]> {
    const snapshot = this.#snapshot;
    const { driverNames } = this.#subject;
    const { drain, probe } = this.#settings ?? {};
    const { client, signal } = snapshot.cluster ?? {};
    const warnings: (string | undefined)[] = [];
    try {
      if (probe) {
        const name = probe.storageClassName;
        const own = intents.find(
          ({ resource, outcome }) =>
            resource.kind === storageClasses.kind && outcome?.after?.metadata.name === name,
        )?.outcome?.after as StorageClass | undefined;
        const found = own ?? (await snapshot.live(storageClasses, { name }));
        warnings.push(whyUnfitForProbes(name, found, driverNames));
      }
      if (client && !drain) warnings.push(await warnOfFragileVolumes(client, driverNames, signal));
    } catch (error) {
      signal?.throwIfAborted();
      snapshot.note(`${this.#title}: its volumes were not checked: ${messageOf(error)}`);
    }
    return warnings.filter((it) => it !== undefined);
  }
}

export function forecastLines({ driver, summary, warnings }: RolloutForecast): string[] {
  return [
    ...(summary ? [`rollout of ${driver}: ${summary}`] : []),
    ...warnings.map((warning) => `warning: ${driver}: ${warning}`),
  ];
}
