// All that the user has chosen, as the part of the address after `#`.
import type { Subject } from '../src/inspect/views.js';
import { keyOf, refOf } from '../src/kube/object.js';

export const CLAIM = 'PersistentVolumeClaim';
export const TABS = ['volumes', 'waste', 'drivers', 'policies'] as const;
const TEXTS = ['search', 'namespace', 'class', 'policy', 'state', 'sort'] as const;

export type Tab = (typeof TABS)[number];

/** An empty text is no choice. `sort` is a column's name, after a `-` if it descends. */
export interface Address extends Readonly<Record<(typeof TEXTS)[number], string>> {
  readonly tab: Tab;
  /** What the panel shows. */
  readonly open: Subject | undefined;
}

export const NO_FILTERS = { search: '', namespace: '', class: '', policy: '', state: '' };

export function parseAddress(hash: string): Address {
  const given = new URLSearchParams(hash.replace(/^#/, ''));
  const texts = Object.fromEntries(TEXTS.map((name) => [name, given.get(name) ?? '']));
  const volume = given.get('volume');
  const [, kind, key] = /^(\w+)\/(.+)$/.exec(given.get('open') ?? '') ?? [];
  const other = kind && key ? { kind, ...refOf(key) } : undefined;
  return {
    ...(texts as Record<(typeof TEXTS)[number], string>),
    tab: TABS.find((tab) => tab === given.get('tab')) ?? 'volumes',
    open: volume ? { kind: CLAIM, ...refOf(volume) } : other,
  };
}

export function hashOf(address: Address): string {
  const { tab, open } = address;
  const pairs = [
    ['tab', tab === 'volumes' ? '' : tab],
    ...TEXTS.map((name) => [name, address[name]]),
    open?.kind === CLAIM ? ['volume', keyOf(open)] : ['open', open ? idOf(open) : ''],
  ].filter(([, value]) => value);
  return `#${new URLSearchParams(pairs).toString().replaceAll('%2F', '/')}`;
}

export function idOf(subject: Subject): string {
  return `${subject.kind}/${keyOf(subject)}`;
}
