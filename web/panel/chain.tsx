import type { JSX } from 'preact';
import type { Link } from '../../src/inspect/views.js';
import { idOf } from '../address.js';
import { kindText, type Tone } from '../format.js';
import { SubjectLink } from '../parts/link.js';
import { Badge, Sign } from '../parts/marks.js';

const TONES: Record<Link['state'], Tone> = {
  Sound: 'good',
  Waiting: 'busy',
  Broken: 'bad',
  Unknown: 'plain',
};
/** An attachment's name is a hash of 68 characters, which nobody reads. */
const ATTACHMENT_NAME_LENGTH = 16;

/** The objects from a pod to its driver, as `explain` shows them. */
export function Chain({ links }: { links: readonly Link[] }): JSX.Element {
  return (
    <ol class="chain">
      {links.map((link) => (
        <li key={idOf(link)} class={link.state.toLowerCase()}>
          <Sign tone={TONES[link.state]} label={link.state} />
          <span class="kind">{kindText(link.kind)}</span>
          <div>
            <SubjectLink subject={link}>
              <span title={link.name}>{nameOf(link)}</span>
            </SubjectLink>{' '}
            {link.state === 'Broken' && <Badge tone="bad">Broken</Badge>}
            <p class="quiet">{link.note}</p>
          </div>
        </li>
      ))}
    </ol>
  );
}

function nameOf({ kind, name }: Link): string {
  const isHash = kind === 'VolumeAttachment' && /^csi-[0-9a-f]{64}$/.test(name);
  return isHash ? `${name.slice(0, ATTACHMENT_NAME_LENGTH)}…` : name;
}
