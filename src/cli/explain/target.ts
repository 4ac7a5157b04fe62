import { UserError } from '../../base/errors.js';
import { nearest, printable } from '../../base/text.js';
import { features } from '../../features.js';
import { growthPolicies } from '../../growth/resources.js';
import type { Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { volumeMoves } from '../../moves/resources.js';

export interface Target {
  /** `undefined` is a driver of any family. */
  readonly kind: string | undefined;
  readonly name: string;
}

const driverResources = features.filter((it) => 'explainer' in it).map(({ resource }) => resource);

/** The usual spelling of each kind of driver. Plain `driver` means any of them. */
export const DRIVER_KINDS = driverResources
  .map(({ kind }) => kind.toLowerCase())
  .filter((kind) => kind !== 'driver');

/** kubectl's short names, and the word of `stowage move`. */
const SHORT_NAMES = new Map<string, Resource>([
  ['po', kinds.pods],
  ['pvc', kinds.persistentVolumeClaims],
  ['pv', kinds.persistentVolumes],
  ['sts', kinds.statefulSets],
  ['deploy', kinds.deployments],
  ['sc', kinds.storageClasses],
  ['move', volumeMoves],
]);

/** The usual spelling of each kind that is no driver. */
export const OBJECT_KINDS = [
  'pod',
  'pvc',
  'pv',
  'sts',
  'deploy',
  'storageclass',
  'growthpolicy',
  'volumemove',
];

/** The kinds that one command takes. */
interface Subjects {
  /** Ends the word "cannot". */
  readonly verb: string;
  readonly example: string;
  readonly resources: readonly Resource[];
  /** Their usual spellings. */
  readonly words: readonly string[];
}

/** Reads `KIND/NAME` or `KIND NAME`, as kubectl does. */
export function parseTarget(first: string, second?: string): Target {
  return targetAmong(second === undefined ? first.split('/') : [first, second], {
    verb: 'explain',
    example: 'pvc/data',
    resources: [...SHORT_NAMES.values(), growthPolicies, ...driverResources],
    words: [...OBJECT_KINDS, ...DRIVER_KINDS],
  });
}

/** Where only a driver can be meant, its name is enough. */
export function parseDriverTarget(first: string, second?: string): Target {
  const words = second === undefined ? first.split('/') : [first, second];
  return targetAmong(words.length === 1 ? ['driver', first] : words, {
    verb: 'roll out',
    example: 'storagedriver/nfs.csi.k8s.io',
    resources: driverResources,
    words: DRIVER_KINDS,
  });
}

function targetAmong(words: readonly string[], subjects: Subjects): Target {
  const [kindText = '', name = ''] = words;
  if (words.length !== 2 || kindText.includes('/') || !kindText || !name) {
    throw new UserError(
      `give one kind and name, such as ${subjects.example}; a namespace goes after -n`,
    );
  }
  const kind = kindSpelt(kindText, subjects);
  if (!/^[a-z0-9][\w.-]{0,252}$/i.test(name)) {
    throw new UserError(`"${printable(name)}" is not a name; use letters, digits, "-" and "."`);
  }
  return { kind, name };
}

function kindSpelt(text: string, { verb, resources, words }: Subjects): Target['kind'] {
  const spelling = text.toLowerCase().replace(/^[a-z]+/, (word) => {
    return (SHORT_NAMES.get(word) ?? SHORT_NAMES.get(word.replace(/s$/, '')))?.plural ?? word;
  });
  if (/^(csi)?drivers?(\.storage\.k8s\.io)?$/.test(spelling)) return undefined;
  const found = resources.find((it) => names(spelling, it));
  if (found) return found.kind;
  const near = nearest(text, [...words, ...resources.map(({ kind }) => kind.toLowerCase())]);
  const cure = near ? `did you mean ${near}?` : `give ${words.join(', ')} or driver`;
  throw new UserError(`cannot ${verb} the kind ${printable(text)}; ${cure}`);
}

/** As in kubectl: singular or plural, then perhaps a version, then perhaps the start of the group. */
function names(spelling: string, { kind, plural, group }: Resource): boolean {
  const [name = '', ...rest] = spelling.split('.');
  const groupText = rest.join('.').replace(/^v\d\w*\.?/, '');
  return [kind.toLowerCase(), plural].includes(name) && group.startsWith(groupText);
}
