import fc from 'fast-check';
import { expect } from 'vitest';
import { formatDuration, parseDuration } from '../../src/base/duration.js';
import { amountOf, parseAmount } from '../../src/growth/policy/amount.js';
import { formatQuantity, parseQuantity } from '../../src/kube/quantity.js';
import { formatSelector, matchesSelector, parseSelector } from '../../src/kube/selectors.js';
import { fuzz, mutated, oneOf, orRefused, staysLinear } from './fuzz.js';
import { duration, durationTerm, labelKey, labelValue } from './grammars.js';
import { quantity, selector, share } from './grammars.js';

const FACTORS = { n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };
const UNIT_MS = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };

/** The same reading in floating point, as a second opinion. */
function roughBytes(text) {
  const [, number, letter, binary] = /^(.*?)(?:([a-zA-Z])(i)?)?$/.exec(text);
  return number * (binary ? 1024 ** ' KMGTPE'.indexOf(letter) : (FACTORS[letter] ?? 1));
}

function expectNear(value, rough, margin) {
  expect(Math.abs(Number(value) - rough)).toBeLessThanOrEqual(margin + Math.abs(rough) * 1e-12);
}

fuzz('every quantity is read', quantity, (text) => {
  expectNear(parseQuantity(text), roughBytes(text), 1);
});

fuzz('a damaged quantity is refused, or read as it stands', mutated(quantity), (text) => {
  const bytes = orRefused(() => parseQuantity(text));
  if (bytes !== undefined) expectNear(bytes, roughBytes(text), 1);
});

fuzz(
  'formatting bytes loses nothing',
  fc.bigInt(-(1n << 40n), 1n << 40n),
  fc.bigInt(0n, 60n),
  (amount, shift) => {
    expect(parseQuantity(formatQuantity(amount << shift))).toBe(amount << shift);
  },
);

const amount = mutated(fc.oneof(share, quantity));
fuzz('an amount is a size above zero, or a share up to the whole', amount, (text) => {
  const read = orRefused(() => parseAmount(text));
  if (!read) return;
  const part = amountOf(read, 10n ** 16n);
  if (!text.endsWith('%')) return expect(part).toBeGreaterThan(0n);
  expectNear(part, text.slice(0, -1) * 1e14, 1);
  expect(part).toBeLessThanOrEqual(10n ** 16n);
});

fuzz(
  'a duration is the sum of its terms',
  fc.array(durationTerm, { minLength: 1, maxLength: 4 }),
  (terms) => {
    const sum = terms.reduce((ms, [count, unit]) => ms + count * UNIT_MS[unit], 0);
    expectNear(parseDuration(terms.flat().join('')), sum, terms.length * 1e-6);
  },
);

fuzz('formatting a duration loses nothing', fc.integer({ min: 0, max: 9e12 }), (ms) => {
  expect(parseDuration(formatDuration(ms))).toBe(ms);
});

fuzz('a damaged duration is refused, or formats to what it was', mutated(duration), (text) => {
  const ms = orRefused(() => parseDuration(text));
  if (ms !== undefined) expect(parseDuration(formatDuration(ms))).toBe(Math.round(ms));
});

const labels = fc.dictionary(labelKey, labelValue, { maxKeys: 3 });
const requirement = fc.oneof(
  fc.record({
    key: labelKey,
    operator: oneOf('In', 'NotIn'),
    values: fc.array(labelValue, { minLength: 1, maxLength: 3 }),
  }),
  fc.record({ key: labelKey, operator: oneOf('Exists', 'DoesNotExist') }),
);
const structured = fc.record({
  matchLabels: fc.dictionary(labelKey, labelValue, { maxKeys: 1 }),
  matchExpressions: fc.array(requirement, { maxLength: 2 }),
});

fuzz('a selector means the same after formatting and parsing', structured, labels, (it, given) => {
  const text = formatSelector(it);
  expect(formatSelector(parseSelector(text))).toBe(text);
  expect(matchesSelector(parseSelector(text), given)).toBe(matchesSelector(it, given));
});

fuzz('a comma between selectors means "and"', selector, selector, labels, (a, b, given) => {
  const matches = (text) => matchesSelector(parseSelector(text), given);
  expect(matches(`${a},${b}`)).toBe(matches(a) && matches(b));
});

fuzz('a damaged selector is refused, or can be written again', mutated(selector), (text) => {
  const read = orRefused(() => parseSelector(text));
  if (read) expect(parseSelector(formatSelector(read))).toEqual(read);
});

staysLinear('amounts', amount, parseAmount);
staysLinear('durations', duration, parseDuration);
staysLinear('selectors', selector, parseSelector);
