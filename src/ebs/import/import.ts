import type { Container, EnvVar } from 'kubernetes-types/core/v1.js';
import { kindOf } from '../../drivers/manifests/kinds.js';
import { lossesOf } from '../../drivers/sync/losses/compare.js';
import { describeLoss, mayBeSecret } from '../../drivers/sync/losses/loss.js';
import { ownerOf } from '../../drivers/sync/ownership.js';
import { planObject } from '../../drivers/sync/plan-object.js';
import { titleOf } from '../../drivers/sync/steps.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { keyOf } from '../../kube/object.js';
import { isSetting } from '../adoption.js';
import type { EbsDriver, EbsDriverSpec } from '../ebs-driver.js';
import { renderEbsDriver } from '../render.js';
import { ebsDrivers } from '../resources.js';
import type { Installation } from './installation.js';
import { podOf } from './remainder.js';
import { specOf } from './spec.js';

const SECRET_VARIABLE = /(SECRET|SECRET_ACCESS_KEY|TOKEN|PASSWORD)$/i;
/** A password that is only a reference to another variable is none. */
const URL_WITH_PASSWORD = /:\/\/[^/:@]*:(?!\$\(\w+\)@)[^/]+@/;

export interface Imported {
  readonly driver: EbsDriver;
  /** What the resource cannot express, each with its object. Its adoption would wait for these. */
  readonly losses: readonly string[];
  readonly notes: readonly string[];
}

/** The resource that matches an installation, checked by the comparison that guards its adoption. Pure. */
export function importInstallation(installation: Installation): Imported {
  const { controller, node, others, hasSnapshots, extraDaemonSets } = installation;
  const { apiVersion, kind } = ebsDrivers;
  const spec = specOf({
    ...installation,
    controller: withoutSecrets(controller),
    node: withoutSecrets(node),
  });
  const secrets = [controller, node]
    .flatMap(containersOf)
    .flatMap(({ env = [] }) => env.filter(isSecret));
  const owner = { kind, name: 'cluster' };
  const losses = renderEbsDriver({ spec, hasSnapshots }).flatMap((document) => {
    const { object } = document;
    const live = [controller, node, ...others].find(
      (it) => it.kind === object.kind && keyOf(it) === keyOf(object),
    );
    if (!live) return [];
    const title = titleOf({ kind: kindOf(document), object });
    return lossesOf(live, planObject(document, { owner, live, adopt: true }))
      .filter((loss) => isSetting(loss, object, hasSnapshots))
      .map((loss) => `${title}: ${describeLoss(loss)}`);
  });
  const marked = ownerOf(controller);
  const notes = [
    ...(marked ? [`this driver already belongs to ${marked.kind} ${marked.name}`] : []),
    ...extraDaemonSets.map(
      (it) =>
        `DaemonSet ${keyOf(it)} is not imported; it keeps running, and Stowage will neither upgrade nor remove it`,
    ),
    ...[...new Set(secrets.map(({ name }) => name))].map(
      (name) =>
        `${name} is left out, since its value is a secret; move that into a Secret, and add the variable to env with valueFrom`,
    ),
    ...secretVariablesIn(spec).map(
      (name) =>
        `the output holds the value of ${name}; if that is a secret, move it into a Secret and use valueFrom`,
    ),
  ];
  return { driver: { apiVersion, kind, metadata: { name: owner.name }, spec }, losses, notes };
}

/** People commit the output, and a staged rollout copies the pods' variables into a ConfigMap. */
function isSecret({ name, value = '' }: EnvVar): boolean {
  const isReference = /^(\$\(\w+\))?$/.test(value);
  return (SECRET_VARIABLE.test(name) && !isReference) || URL_WITH_PASSWORD.test(value);
}

function withoutSecrets<T extends Workload>(workload: T): T {
  const copy = structuredClone(workload);
  for (const it of containersOf(copy)) it.env &&= it.env.filter((each) => !isSecret(each));
  return copy;
}

function containersOf(workload: Workload): Container[] {
  const { containers, initContainers = [] } = podOf(workload);
  return [...containers, ...initContainers];
}

function secretVariablesIn({ controller = {}, node = {} }: EbsDriverSpec): string[] {
  const names = [controller, node]
    .flatMap((pod) => [pod, ...Object.values(pod.sidecars ?? {}), ...(pod.initContainers ?? [])])
    .flatMap(({ env = [] }) => env)
    .filter(({ name, value }) => value && (mayBeSecret(name) || /:\/\/[^/]*@/.test(value)))
    .map(({ name }) => name);
  return [...new Set(names)];
}
