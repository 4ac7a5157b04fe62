import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Head } from '../src/ui/protocol.js';
import { idOf } from './address.js';
import { Drivers } from './drivers.js';
import { Header, Outage } from './header.js';
import type { Model } from './live/model.js';
import { useModel } from './live/use-model.js';
import { NavigationContext, useAddress, useNavigation, type Navigation } from './navigation.js';
import { Concerns } from './overview/concerns.js';
import { Moves } from './overview/moves.js';
import { Summary } from './overview/summary.js';
import { Panel } from './panel/panel.js';
import { InvocationContext } from './parts/steps.js';
import { Policies } from './policies.js';
import { Tabs } from './tabs.js';
import { Volumes } from './volumes/table.js';
import { Waste } from './waste.js';

export function App(): JSX.Element {
  const model = useModel();
  const navigation = useAddress();
  const { head, about, outage, concerns } = model;
  const { open } = navigation.address;
  useShortcuts(navigation);
  useLayoutEffect(() => {
    const mark = outage ? '?' : concerns.size;
    document.title = mark ? `(${mark}) Stowage` : 'Stowage';
  }, [outage, concerns.size]);
  return (
    <NavigationContext.Provider value={navigation}>
      <InvocationContext.Provider value={about?.invocation}>
        <div class={['page', open && 'has-panel', outage && 'stale'].filter(Boolean).join(' ')}>
          <Header model={model} />
          <main tabIndex={-1}>
            {head && <Summary model={model} head={head} />}
            <Concerns model={model} />
            <Moves moves={model.moves} />
            {head && <Lists model={model} head={head} />}
          </main>
          {open && <Panel key={idOf(open)} subject={open} model={model} />}
          <Outage model={model} />
        </div>
      </InvocationContext.Provider>
    </NavigationContext.Provider>
  );
}

function Lists({ model: { volumes, waste }, head }: { model: Model; head: Head }): JSX.Element {
  const { tab } = useNavigation().address;
  const counts = {
    volumes: volumes.size,
    waste: waste.size,
    drivers: head.drivers.length,
    policies: head.policies.length,
  };
  return (
    <div class="lists">
      <Tabs counts={counts} />
      {tab === 'volumes' && <Volumes volumes={volumes} gaps={head.gapsOf.claims} />}
      {tab === 'waste' && <Waste waste={waste} head={head} />}
      {tab === 'drivers' && <Drivers head={head} />}
      {tab === 'policies' && <Policies head={head} />}
    </div>
  );
}

function useShortcuts({ address, go }: Navigation): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
      if (event.key === 'Escape' && address.open) go({ open: undefined });
      if (event.key !== '/') return;
      event.preventDefault();
      const focusSearch = (): void => document.getElementById('search')?.focus();
      focusSearch();
      if (document.activeElement?.id === 'search') return;
      // It is on another tab, or behind the panel.
      go({ tab: 'volumes', open: undefined });
      setTimeout(focusSearch);
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
}
