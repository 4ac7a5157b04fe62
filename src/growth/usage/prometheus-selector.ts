import { UserError } from '../../base/errors.js';

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + '`[^`]*`';
/** A shell takes the quotes off, so a plain word needs none. */
const WORD = String.raw`[\w.:/|*+-]+`;
const MATCHER = new RegExp(
  String.raw`\s*([A-Za-z_]\w*|${QUOTED})\s*(=~|!~|!=|=)\s*(${QUOTED}|${WORD})\s*(?:,|$)`,
  'gy',
);

/**
 * Reads PromQL label matchers, such as `cluster="prod",job=~"kubelet.*"`, and writes them anew in
 * braces. So no text can change the query around them.
 */
export function parsePrometheusSelector(text: string): string {
  const trimmed = text.trim();
  const list = /^\{.*\}$/s.test(trimmed) ? trimmed.slice(1, -1).trim() : trimmed;
  const matches = [...list.matchAll(MATCHER)];
  if (matches.length === 0 || matches.map(([whole]) => whole).join('') !== list) {
    throw new UserError(
      `--prometheus-selector is not a list of label matchers; write it like 'cluster="prod",job=~"kubelet.*"'`,
    );
  }
  const matchers = matches.map(
    ([, name = '', operator = '', value = '']) =>
      labelName(unquote(name)) + operator + JSON.stringify(unquote(value)),
  );
  return `{${matchers.join(',')}}`;
}

function labelName(name: string): string {
  if (name === '__name__') {
    throw new UserError('--prometheus-selector has __name__; Stowage names the metrics itself');
  }
  // Only Prometheus 3 knows names that need quotes.
  return /^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name);
}

function unquote(token: string): string {
  if (token.startsWith('`')) return token.slice(1, -1);
  if (!/^["']/.test(token)) return token;
  return token.slice(1, -1).replace(/\\(.)/g, (escape, character: string) => {
    if (`\\"'`.includes(character)) return character;
    throw new UserError(
      `--prometheus-selector has the unknown escape ${escape}; in a regular expression, write \\${escape}`,
    );
  });
}
