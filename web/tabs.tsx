import type { JSX } from 'preact';
import { TABS, type Tab } from './address.js';
import { countText } from './format.js';
import { useNavigation } from './navigation.js';
import { Link } from './parts/link.js';

const TITLES: Record<Tab, string> = {
  volumes: 'Volumes',
  waste: 'Waste',
  drivers: 'Drivers',
  policies: 'Policies',
};

export function Tabs({ counts }: { counts: Record<Tab, number> }): JSX.Element {
  const { address } = useNavigation();
  return (
    <nav id="tabs" aria-label="Lists">
      {TABS.map((tab) => (
        <Link key={tab} to={{ tab }} isCurrent={tab === address.tab}>
          {TITLES[tab]} {counts[tab] > 0 && <span class="count">{countText(counts[tab])}</span>}
        </Link>
      ))}
    </nav>
  );
}

export function showTabs(): void {
  document.getElementById('tabs')?.scrollIntoView();
}
