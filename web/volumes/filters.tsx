import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { VolumeView } from '../../src/inspect/views.js';
import { useNavigation } from '../navigation.js';
import { STATES } from './standing.js';

type Choices = readonly (readonly [value: string, label: string])[];

export function Filters({ volumes }: { volumes: ReadonlyMap<string, VolumeView> }): JSX.Element {
  const { address, go } = useNavigation();
  const choices = useMemo(() => {
    const of = (field: 'namespace' | 'storageClass' | 'policy'): Choices =>
      [...new Set(Array.from(volumes.values(), (it) => it[field] ?? ''))]
        .filter(Boolean)
        .sort()
        .map((value) => [value, value]);
    return { namespace: of('namespace'), class: of('storageClass'), policy: of('policy') };
  }, [volumes]);
  const enterTable = (event: KeyboardEvent): void => {
    if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
    event.preventDefault();
    document.querySelector<HTMLElement>('#volumes .row-link')?.focus();
  };
  return (
    <div class="filters" role="search">
      <input
        id="search"
        type="search"
        placeholder="Search (press /)"
        aria-label="Search volumes"
        autocomplete="off"
        value={address.search}
        onInput={({ currentTarget }) => go({ search: currentTarget.value }, 'replace')}
        onKeyDown={enterTable}
      />
      <Filter name="namespace" all="All namespaces" choices={choices.namespace} />
      <Filter name="class" all="All classes" choices={choices.class} />
      <Filter name="policy" all="All policies" choices={choices.policy} />
      <Filter name="state" all="All states" choices={Object.entries(STATES)} />
    </div>
  );
}

interface FilterProps {
  readonly name: 'namespace' | 'class' | 'policy' | 'state';
  readonly all: string;
  readonly choices: Choices;
}

function Filter({ name, all, choices }: FilterProps): JSX.Element {
  const { address, go } = useNavigation();
  const chosen = address[name];
  // An address may name what no volume has, and the filter must still show it.
  const isListed = !chosen || choices.some(([value]) => value === chosen);
  const options = [['', all], ...choices, ...(isListed ? [] : [[chosen, chosen]])];
  // Drawing it again would reset the choice in a menu that is open.
  return useMemo(
    () => (
      <select
        aria-label={`Filter by ${name}`}
        class={chosen ? 'chosen' : ''}
        value={chosen}
        onChange={({ currentTarget }) => go({ [name]: currentTarget.value })}
      >
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    ),
    [chosen, options.join()],
  );
}
