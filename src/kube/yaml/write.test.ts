import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readYaml } from './read.js';
import { writeYaml } from './write.js';

it('writes any text so that it is read back the same', () => {
  const unit = fc.constantFrom(
    ...[
      '0',
      '0o7',
      '0X1',
      '1e3',
      '_',
      '.',
      'y',
      'null',
      '<<',
      '=',
      '---',
      '#',
      ': ',
      '- ',
      '"',
      "'",
      '\\',
    ],
    ...[
      ' ',
      '\t',
      '\n',
      '\n',
      '\r',
      '\0',
      '\u0085',
      '\u00A0',
      '\u2028',
      '\uFEFF',
      '😀',
      'a'.repeat(50),
    ],
  );
  const text = fc.string({ unit, maxLength: 6 });
  const options = fc.constantFrom({}, { lineWidth: 0, blockQuote: 'literal' });
  fc.assert(
    fc.property(text, text, options, (key, value, chosen) => {
      const written = { [key]: [value, { a: value }] };
      expect([...readYaml(writeYaml(written, chosen), 'f')][0].value).toEqual(written);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
