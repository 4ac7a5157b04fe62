import type { Container } from 'kubernetes-types/core/v1.js';
import { isRecord, parseJson } from '../../base/json.js';
import { isPluginImage, TLS_VOLUME } from '../render/context.js';
import { SNAPSHOT_METADATA } from '../render/controller-plugin.js';
import { KEPT_IMAGES, KEPT_SIDECAR, storedHoldsOf, withHeld } from './holds.js';
import type { CephWorkload } from './plan-slot.js';

// What a rendering takes from the workloads that run. Each `keep` function changes `desired`.

/** By the container's name. */
type Images = Readonly<Record<string, unknown>>;

const OPTION_ARGUMENTS = ['--kernelmountoptions=', '--fusemountoptions='];

/** ceph-csi-operator writes mount options in any order. Sorting them would restart the pods. */
export function keepOptionOrder(desired: CephWorkload, live: CephWorkload): void {
  const [plugin] = containersOf(desired);
  const args = plugin?.args ?? [];
  const running = containersOf(live).find(({ name }) => name === plugin?.name);
  for (const flag of OPTION_ARGUMENTS) {
    const sorted = (text = ''): string => text.slice(flag.length).split(',').sort().join(',');
    const index = args.findIndex((text) => text.startsWith(flag));
    const found = running?.args?.find((text) => text.startsWith(flag));
    if (index >= 0 && found && sorted(found) === sorted(args[index])) args[index] = found;
  }
}

/**
 * Whether `live` has v1.0.4's snapshot metadata sidecar. A SnapshotMetadataService asked for that and
 * gives its audience, so the Driver tells neither. It goes with its certificate.
 */
export function runsReleasedSidecar(live: CephWorkload, desired: CephWorkload): boolean {
  const hasCertificate = ({ spec }: CephWorkload): boolean =>
    spec?.template.spec?.volumes?.some(({ name }) => name === TLS_VOLUME) ?? false;
  if (hasCertificate(live) && !hasCertificate(desired)) return false;
  if (storedHoldsOf(live)) return live.metadata.annotations?.[KEPT_SIDECAR] !== undefined;
  return containersOf(live).some(
    ({ name, args = [] }) =>
      name === SNAPSHOT_METADATA && !args.some((it) => it.startsWith('--audience')),
  );
}

export function imagesOf(workload: CephWorkload): Images {
  return Object.fromEntries(containersOf(workload).map(({ name, image }) => [name, image]));
}

/** By Stowage's records where it has some, since an image may have been edited by hand. */
export function intendedImagesOf(live: CephWorkload): Images {
  const holds = storedHoldsOf(live);
  const recorded = holds && parseJson(live.metadata.annotations?.[KEPT_IMAGES] ?? '');
  return isRecord(recorded) ? recorded : imagesOf(withHeld(live, holds ?? {}));
}

/** Replaces each built-in image of which a later version runs, or may. Returns the replacements. */
export function keepNewerImages(
  desired: CephWorkload,
  running: readonly Images[],
  builtInImages: readonly string[] = [],
): { builtIn: string; kept: string; hasVersion: boolean }[] {
  const containers = containersOf(desired);
  return builtInImages.flatMap((builtIn) => {
    const users = containers.filter(({ image }) => image === builtIn);
    const images = running
      .flatMap((it) => users.map(({ name }) => it[name]))
      .filter((it) => typeof it === 'string');
    const unknown = isPluginImage(builtIn) ? images.find(hidesVersion) : undefined;
    const kept =
      unknown ?? images.reduce((newest, it) => (isNewer(it, newest) ? it : newest), builtIn);
    for (const user of users) user.image = kept;
    return kept === builtIn ? [] : { builtIn, kept, hasVersion: !unknown };
  });
}

/** A digest may stand for any release, and `canary` is ahead of all of them. */
function hidesVersion(image: string): boolean {
  return !versionOf(image) && /@|:canary$/.test(image);
}

function isNewer(image: string, other: string): boolean {
  return versionOf(image).localeCompare(versionOf(other), 'en', { numeric: true }) > 0;
}

/** Empty, and so the oldest, for a tag that starts with no version. */
function versionOf(image: string): string {
  const [, minor, patch = '.0'] =
    /:v?(\d+\.\d+)(\.\d+)?[^:/]*$/.exec(image.replace(/@.*/, '')) ?? [];
  return minor ? minor + patch : '';
}

function containersOf({ spec }: CephWorkload): Container[] {
  return spec?.template.spec?.containers ?? [];
}
