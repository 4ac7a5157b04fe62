import { Document, visit, type ToStringOptions } from 'yaml';
import { resolvePlain } from './scalars.js';

/** kubectl takes these for line breaks or a byte order mark, or refuses them, unless they are escaped. */
const unsafe = /[\u007F-\u009F\u2028\u2029\uFEFF\uFFFE\uFFFF]/g;

/** One document that kubectl and `readYaml` both read back as `value`. */
export function writeYaml(value: unknown, options: ToStringOptions = {}): string {
  const document = new Document(value, {
    // kubectl reads YAML 1.1, in which more words need quotes.
    version: '1.1',
    aliasDuplicateObjects: false,
    // With its tag, the library would never put << in quotes.
    merge: false,
    customTags: (tags) => tags.filter((it) => typeof it === 'string' || !it.tag.endsWith(':merge')),
  });
  visit(document, {
    Scalar(_key, node) {
      const text = node.value;
      if (typeof text !== 'string') return;
      // A block loses lines of only blanks at its start, and kubectl refuses a tab there.
      const isAmbiguous = resolvePlain(text) !== text || text === '<<' || /^\s/.test(text);
      if (isAmbiguous || text.search(unsafe) >= 0) node.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString(options)
    .replace(unsafe, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
