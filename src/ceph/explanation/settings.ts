import { effectiveSpec, isSet } from '../effective-spec.js';
import { contextOf, type DriverFacts } from '../render/context.js';

/** One effective setting of a Ceph Driver. */
export interface SettingView {
  readonly name: string;
  readonly value: string;
  readonly source: string;
}

/** The parts of a spec that are merged member by member. Any other field moves whole. */
const MERGED = /^(node|controller)Plugin(\.resources)?$/;

type Layer = Readonly<Record<string, unknown>> | undefined;

/** Each effective setting and image of a Ceph Driver, and where it came from. Pure. */
export function cephSettingsOf(facts: DriverFacts): SettingView[] {
  const { driver, defaults } = facts;
  const images = Object.entries(contextOf(facts).images).filter(([, image]) => image);
  const sets = [
    [facts.images, `image set ${driver.spec?.imageSet?.name ?? ''} (Driver)`],
    [facts.defaultImages, `image set ${defaults?.imageSet?.name ?? ''} (OperatorConfig)`],
  ] as const;
  return [
    ...settingsUnder('', effectiveSpec(driver.spec, defaults), driver.spec, defaults),
    ...images.map(([name, value]) => ({
      name: `images.${name}`,
      value,
      source: sets.find(([data]) => data?.[name]?.trim() === value)?.[1] ?? 'built in',
    })),
  ].sort((a, b) => a.name.localeCompare(b.name));
}

function settingsUnder(prefix: string, merged: Layer, own: Layer, defaults: Layer): SettingView[] {
  return Object.entries(merged ?? {}).flatMap(([field, value]) => {
    const name = prefix + field;
    if (MERGED.test(name)) {
      const [inOwn, inDefaults] = [own?.[field], defaults?.[field]] as Layer[];
      return settingsUnder(`${name}.`, value as Layer, inOwn, inDefaults);
    }
    const fallback = isSet(field, defaults?.[field]) ? 'OperatorConfig' : 'built in';
    return {
      name,
      value: typeof value === 'string' && value ? value : JSON.stringify(value),
      source: isSet(field, own?.[field]) ? 'Driver' : fallback,
    };
  });
}
