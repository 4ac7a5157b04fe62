import { aligned, printable, truncate } from '../../base/text.js';
import { paint } from '../laptop.js';

const LONGEST_CELL = 400;
const LONGEST_CURE = 2000;

export interface Row {
  /** The first one tells the row from the others of its section. */
  readonly cells: readonly string[];
  readonly colour?: 'red' | 'yellow' | 'dim' | undefined;
  /** Long cells are not cut, as they end with a cure. */
  readonly isWhole?: boolean;
}

export interface Section {
  readonly title: string;
  readonly header?: readonly string[];
  readonly rows: readonly Row[];
  /** Stands in for the rows. Without it, an empty section is left out. */
  readonly empty?: string;
}

function cellsOf({ cells, isWhole }: Row): string[] {
  return cells.map((cell) => truncate(printable(cell), isWhole ? LONGEST_CURE : LONGEST_CELL));
}

/** The sections in aligned columns, with nothing in them that a terminal would obey. */
export function linesOf(sections: readonly Section[]): string[] {
  return sections
    .flatMap(({ title, header, rows, empty }) => {
      const heading = ['', paint('bold', printable(title))];
      if (rows.length === 0) return empty ? [...heading, `  ${empty}`] : [];
      const table: Row[] = header ? [{ cells: header, colour: 'dim' }, ...rows] : [...rows];
      const lines = aligned(table.map(cellsOf)).map((text, at) => {
        const [line, colour] = [`  ${text}`.trimEnd(), table[at]?.colour];
        return colour ? paint(colour, line) : line;
      });
      return [...heading, ...lines];
    })
    .slice(1);
}

/** One line for each row that came, changed or went. */
export function changesBetween(before: readonly Section[], after: readonly Section[]): string[] {
  const index = (sections: readonly Section[]): Map<string, string> =>
    new Map(
      sections.flatMap(({ title, rows }) =>
        rows
          .map(cellsOf)
          .map(([key = '', ...rest]) => [
            `${printable(title)}: ${key}`,
            rest.filter(Boolean).join('  '),
          ]),
      ),
    );
  const [old, now] = [index(before), index(after)];
  return [
    ...[...old.keys()].filter((key) => !now.has(key)).map((key) => `${key}  no longer listed`),
    ...[...now]
      .filter(([key, text]) => old.get(key) !== text)
      .map(([key, text]) => `${key}  ${text}`.trimEnd()),
  ];
}

/** Redraws a terminal in place. Lines do not wrap, and those that do not fit are counted. */
export function screenOf(lines: readonly string[], height: number): string {
  const room = Math.max((height || 24) - 1, 2);
  const fitting =
    lines.length <= room
      ? lines
      : [...lines.slice(0, room - 1), `… ${lines.length - room + 1} more lines`];
  return `\x1b[H\x1b[?7l${fitting.map((line) => `\x1b[2K${line}\n`).join('')}\x1b[?7h\x1b[J`;
}
