import { kindOf } from '../../drivers/manifests/kinds.js';
import { lossesOf } from '../../drivers/sync/losses/compare.js';
import { describeLoss, mayBeSecret } from '../../drivers/sync/losses/loss.js';
import { ownerOf } from '../../drivers/sync/ownership.js';
import { planObject } from '../../drivers/sync/plan-object.js';
import { titleOf } from '../../drivers/sync/steps.js';
import { keyOf } from '../../kube/object.js';
import { isSetting } from '../adoption.js';
import type { EbsDriver, EbsDriverSpec } from '../ebs-driver.js';
import { renderEbsDriver } from '../render.js';
import { ebsDrivers } from '../resources.js';
import type { Installation } from './installation.js';
import { specOf } from './spec.js';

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
  const spec = specOf(installation);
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
    ...secretVariablesIn(spec).map(
      (name) =>
        `the output holds the value of ${name}; if that is a secret, move it into a Secret and use valueFrom`,
    ),
  ];
  return { driver: { apiVersion, kind, metadata: { name: owner.name }, spec }, losses, notes };
}

function secretVariablesIn({ controller = {}, node = {} }: EbsDriverSpec): string[] {
  const names = [controller, node]
    .flatMap((pod) => [pod, ...Object.values(pod.sidecars ?? {}), ...(pod.initContainers ?? [])])
    .flatMap(({ env = [] }) => env)
    .filter(({ name, value }) => value && (mayBeSecret(name) || /:\/\/[^/]*@/.test(value)))
    .map(({ name }) => name);
  return [...new Set(names)];
}
