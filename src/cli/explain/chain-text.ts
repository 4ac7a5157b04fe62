import { aligned, counted, printable, truncate } from '../../base/text.js';
import { wordFor } from '../../inspect/chain/subjects.js';
import type { Explanation, Link } from '../../inspect/views.js';
import { paint } from '../laptop.js';
import { headed } from './text.js';

const CHAINS_SHOWN = 4;
const OTHERS_SHOWN = 10;
/** An attachment's name is a hash of 68 characters, which nobody reads. */
const ATTACHMENT_NAME_LENGTH = 16;

const MARKS = {
  Sound: ['ok', 'green'],
  Waiting: ['waits', 'yellow'],
  Broken: ['BROKEN', 'red'],
  Unknown: ['?', 'dim'],
} as const;

export function chainBlocks({ chains = [], troubles = [] }: Explanation): string[][] {
  const others = troubles.slice(1);
  const broken = chains.filter(({ links }) => links.some(({ state }) => state === 'Broken'));
  const shown = (broken.length > 0 ? broken : chains).slice(0, CHAINS_SHOWN);
  return [
    ...shown.map(({ links }) => headed('Chain:', linkLines(links))),
    restOf(chains.length - shown.length, 'more chain'),
    headed('Also needs action:', [
      ...others
        .slice(0, OTHERS_SHOWN)
        .map(({ kind, name, reason, summary }) =>
          printable(`${wordFor(kind)}/${name}: ${reason}. ${summary}`),
        ),
      ...restOf(others.length - OTHERS_SHOWN, 'more trouble'),
    ]),
  ];
}

function linkLines(links: readonly Link[]): string[] {
  const rows = links.map(({ kind, name, state, note }) => {
    const isHash = kind === 'VolumeAttachment';
    const shown = isHash
      ? `attachment/${truncate(name, ATTACHMENT_NAME_LENGTH)}`
      : `${wordFor(kind)}/${name}`;
    return [MARKS[state][0], shown, note].map(printable);
  });
  return aligned(rows).map((line, at) => {
    const [mark, colour] = MARKS[links[at]?.state ?? 'Unknown'];
    return colour === 'red' ? paint(colour, line) : paint(colour, mark) + line.slice(mark.length);
  });
}

export function restOf(count: number, noun: string): string[] {
  return count > 0 ? [paint('dim', `With -o json you see ${counted(count, noun)}.`)] : [];
}
