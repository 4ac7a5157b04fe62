import { stringify } from 'csv-stringify/sync';
import { printable } from '../../base/text.js';
import type { WasteView } from '../../inspect/waste/views.js';

/** What a spreadsheet may take for a number, a date, a time or a truth value. */
const LOOKS_TYPED =
  /^(\d|(true|false)$|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-.]?\d[\d.-]*$)/i;

const COLUMNS: Record<string, (finding: WasteView) => string | number | undefined> = {
  reason: (it) => it.reason,
  kind: (it) => it.kind,
  namespace: (it) => asText(it.namespace),
  name: (it) => asText(it.name),
  storageClass: (it) => asText(it.storageClass),
  bytes: (it) => it.bytes,
  costPerMonth: (it) => it.costPerMonth,
  since: (it) => it.since,
  mayBeUsedBy: (it) => it.mayBeUsedBy?.map(({ kind, name }) => `${kind}/${name}`).join(' '),
  suggestedBytes: (it) => it.sizing?.suggestedBytes,
  summary: (it) => it.summary,
  evidence: (it) => it.evidence.join(' '),
  firstWhy: (it) => it.next[0]?.why,
  firstCommand: (it) => it.next[0]?.command,
  secondWhy: (it) => it.next[1]?.why,
  secondCommand: (it) => it.next[1]?.command,
};

/** A header, and one line for each finding. */
export function* csvOf(findings: readonly WasteView[]): Generator<string> {
  yield stringify([Object.keys(COLUMNS)]);
  for (const finding of findings) {
    const cells = Object.values(COLUMNS).map((cellOf) => cellOf(finding));
    yield stringify([cells], { escape_formulas: true, cast: { string: plain } });
  }
}

/** Excel reads a file without a byte order mark in its system's encoding, and so garbles `’`. */
function plain(text: string): string {
  return printable(text).replaceAll('’', "'");
}

/** Quotes do not stop a spreadsheet from reading 0123 as 123. No name holds an apostrophe. */
function asText(name: string | undefined): string | undefined {
  return name !== undefined && LOOKS_TYPED.test(name) ? `'${name}` : name;
}
