// A large cluster's output is tens of megabytes, so it is made and written a piece at a time.

const CHUNK_LENGTH = 32_768;
const ITEMS_A_PIECE = 20;

/** Resolves when all is written, or the reader has seen enough, as with `| head`. */
export async function printPieces(pieces: Iterable<string>): Promise<void> {
  const write = (text: string): Promise<unknown> =>
    new Promise((resolve) => process.stdout.write(text, resolve));
  let chunk = '';
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    if (await write(chunk)) return;
    chunk = '';
  }
  await write(chunk);
}

/** The text of `JSON.stringify(value, undefined, 2)` and a line break, for a plain object. */
export function* jsonPieces(value: object): Generator<string> {
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  if (Array.isArray(value) || fields.length === 0) {
    yield `${indented(value)}\n`;
    return;
  }
  for (const [at, [key, field]] of fields.entries()) {
    yield at === 0 ? '{' : ',';
    if (!Array.isArray(field) || field.length === 0) {
      yield indented({ [key]: field as unknown }).slice(1, -2);
      continue;
    }
    yield `\n  ${JSON.stringify(key)}: [`;
    for (let from = 0; from < field.length; from += ITEMS_A_PIECE) {
      // The outer list gives the items the indentation that they have in the whole.
      const items = indented([field.slice(from, from + ITEMS_A_PIECE)]);
      yield (from > 0 ? ',' : '') + items.slice('[\n  ['.length, -'\n  ]\n]'.length);
    }
    yield '\n  ]';
  }
  yield '\n}\n';
}

function indented(value: unknown): string {
  return JSON.stringify(value, undefined, 2);
}
