import { quote } from '../../base/text.js';
import type { Prices } from '../../inspect/waste/report.js';

/** Adds one `CLASS=PER_GIB_MONTH`. */
export function withPrice(prices: Prices | undefined, text: string): Prices {
  const [name = '', price, ...rest] = text.split('=').map((it) => it.trim());
  if (price === undefined || rest.length > 0)
    throw new Error('Write it as CLASS=PER_GIB_MONTH, such as gp3=0.08, once for each class.');
  if (name === '') throw new Error('It names no class. For volumes without one, write -=PRICE.');
  if (!/^(\d{1,12}(\.\d*)?|\.\d+)$/.test(price)) {
    throw new Error(
      `${quote(price)} is not a price. Write a number of zero or more, such as 0.08, with no currency or comma.`,
    );
  }
  if (prices?.has(name)) throw new Error(`The class ${quote(name)} has a price already.`);
  return new Map(prices).set(name, Number(price));
}
