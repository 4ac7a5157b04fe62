import { readRenderFacts } from '../driver/render-facts.js';
import { renderCephDriver } from '../render/driver.js';
import { operatorConfigs } from '../resources.js';
import type { Driver, OperatorConfig } from '../schema/driver.js';
import { DEFAULT_CONFIG_NAME } from '../settings.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { DriverFindings } from '../../inspect/driver/explainer.js';
import type { GapReader } from '../../inspect/reader.js';
import { cephSettingsOf } from './settings.js';

/** Reads what a Ceph Driver's objects depend on, and renders it as the operator would. */
export async function readCephDriver(reader: GapReader, driver: Driver): Promise<DriverFindings> {
  const { namespace } = driver.metadata;
  const gapsBefore = reader.gaps.length;
  const configs = await reader.listAnywhere(operatorConfigs, namespace);
  const config = likeliest(configs, namespace);
  const input = async <T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
  ): Promise<T | undefined> => {
    if (resource.kind === operatorConfigs.kind) return config as T | undefined;
    const fieldSelector = `metadata.name=${ref.name.replace(/[\\,=]/g, '\\$&')}`;
    const found = await reader.list(resource, { namespace: ref.namespace, fieldSelector });
    // One that cannot be read counts as empty, since it is not known to be missing.
    return found ? found[0] : ({ metadata: ref } as T);
  };
  const settings = { operatorNamespace: config?.metadata.namespace ?? '' };
  const { facts, missingImageSets } = await readRenderFacts({ settings, input }, driver);
  const { slots, warnings, ignoredSettings } = renderCephDriver(facts);
  const mistakes = [...slots.flatMap(({ problem }) => problem ?? []), ...warnings];

  const notes = [
    config
      ? `Defaults come from the OperatorConfig ${keyOf(config.metadata)}.`
      : 'No OperatorConfig was found.',
  ];
  if (config && (configs.length > 1 || config.metadata.name !== DEFAULT_CONFIG_NAME)) {
    notes.push('That is a guess: OPERATOR_NAMESPACE and OPERATOR_CONFIG_NAME decide which counts.');
  }
  if (reader.gaps.length > gapsBefore) {
    notes.push('What could not be read may override the settings shown.');
  }
  return {
    details: [
      ...notes,
      ...cephSettingsOf(facts).map(({ name, value, source }) => `${name} = ${value} [${source}]`),
    ],
    troubles: [
      ...missingImageSets.map((ref) => ({
        reason: 'ImageSetMissing',
        message: `The image set ConfigMap ${keyOf(ref)} does not exist; create it, or remove imageSet`,
      })),
      ...[...new Set(mistakes)].map((message) => ({ reason: 'InvalidSetting', message })),
    ],
    ignoredSettings,
  };
}

/** The operator's environment names the one that counts, and is not at hand. */
function likeliest(configs: OperatorConfig[], namespace?: string): OperatorConfig | undefined {
  const score = ({ metadata }: OperatorConfig): number =>
    2 * Number(metadata.name === DEFAULT_CONFIG_NAME) + Number(metadata.namespace === namespace);
  return configs.toSorted((a, b) => score(b) - score(a))[0];
}
