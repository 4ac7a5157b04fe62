import { UserError } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { parseQuantity } from '../../kube/quantity.js';

export const GIBIBYTE = 1n << 30n;

/** An exact share of something. */
export interface Share {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

/** A size, or a share of one. */
export type Amount = { readonly bytes: bigint } | Share;

/** Reads `80%` or `12.5%`. */
export function parseShare(text: string, mostPercent = 100n): Share {
  const [, whole = '', fraction = ''] = /^(\d{0,6})(?:\.(\d{0,12}))?%$/.exec(text) ?? [];
  const numerator = BigInt(whole + fraction);
  const denominator = 100n * 10n ** BigInt(fraction.length);
  if (whole + fraction === '' || numerator * 100n > mostPercent * denominator) {
    throw new UserError(`${quote(text)} is not a percentage from 0% to ${String(mostPercent)}%`);
  }
  return { numerator, denominator };
}

export function parseSize(text: string): bigint {
  const bytes = parseQuantity(text);
  if (bytes <= 0n) throw new UserError(`${quote(text)} is not a size above zero`);
  return bytes;
}

export function parseAmount(text: string, mostPercent?: bigint): Amount {
  return text.endsWith('%') ? parseShare(text, mostPercent) : { bytes: parseSize(text) };
}

/** Rounded down. */
export function amountOf(amount: Amount, whole: bigint): bigint {
  return 'bytes' in amount ? amount.bytes : (whole * amount.numerator) / amount.denominator;
}

export function roundUp(bytes: bigint, step: bigint): bigint {
  return ((bytes + step - 1n) / step) * step;
}

export function smaller(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}

export function sum(sizes: readonly bigint[]): bigint {
  return sizes.reduce((total, bytes) => total + bytes, 0n);
}

export function largest(sizes: readonly bigint[]): bigint {
  return sizes.reduce(larger, 0n);
}

export function larger(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}
