export type Scalar = string | number | boolean | null;

const words = new Map<string, Scalar>(
  (
    [
      [true, 'y Y yes Yes YES true True TRUE on On ON'],
      [false, 'n N no No NO false False FALSE off Off OFF'],
      [null, '~ null Null NULL'],
      [Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'],
      [-Infinity, '-.inf -.Inf -.INF'],
      [NaN, '.nan .NaN .NAN'],
    ] as const
  ).flatMap(([value, spellings]) => spellings.split(' ').map((word) => [word, value] as const)),
);

const prefixedInteger = /^(?:0x[\da-f]+|0o[0-7]+|0b[01]+)$/i;
const decimal = /^(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

/**
 * What unquoted text means to kubectl. Its dialect is YAML 1.1 without timestamps and base 60:
 * `yes` is true and `0644` is 420, but `2024-01-01` and `1:30` are text.
 */
export function resolvePlain(text: string): Scalar {
  if (text === '') return null;
  const word = words.get(text);
  return word === undefined ? (resolveNumber(text) ?? text) : word;
}

function resolveNumber(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  // After a leading dot, an underscore counts only between digits.
  if (text.startsWith('.') && /\D_|_\D|_$/.test(text)) return undefined;
  const digits = text.replaceAll('_', '').replace(/^[-+]/, '');
  let size: number;
  if (/^0[0-7]+$/.test(digits)) size = parseInt(digits, 8);
  else if (prefixedInteger.test(digits) || decimal.test(digits)) size = Number(digits);
  else return undefined;
  if (!Number.isFinite(size)) return undefined;
  return text.startsWith('-') && size !== 0 ? -size : size;
}
