import {
  Composer,
  LineCounter,
  Parser,
  type CST,
  type ErrorCode,
  type ParsedNode,
  type YAMLError,
} from 'yaml';
import { decodeText } from '../../base/decode-text.js';
import { YamlError, type SyntaxMistake, type YamlLimits } from './errors.js';
import { createLexer } from './lexer.js';

/** One document's syntax tree, with every scalar still as text. */
export interface SyntaxTree {
  readonly root: ParsedNode;
  readonly lineAt: (offset: number) => number;
}

/** Splits a source into YAML or JSON documents and parses each. */
export function* parseSyntax(
  input: string | Uint8Array,
  source: string,
  limits: YamlLimits,
): Generator<SyntaxTree> {
  const budget = { tokens: limits.tokens };
  let linesBefore = 0;
  for (const text of splitConcatenatedJson(textOf(input, source, limits))) {
    const lines = new LineCounter();
    const start = linesBefore;
    const end = text.trimEnd().length;
    const lineAt = (offset: number): number => start + lines.linePos(Math.min(offset, end)).line;
    const refuse = (offset: number, problem: string, syntax?: SyntaxMistake): YamlError =>
      new YamlError({ source, line: lineAt(offset) }, problem, syntax);

    // Duplicate keys are allowed because kubectl allows them: the last one wins.
    const composer = new Composer({
      schema: 'failsafe',
      uniqueKeys: false,
      resolveKnownTags: false,
    });
    const tokens = tokenize(text, lines, limits, budget, refuse);
    // Forcing a document keeps the errors of text that holds none.
    for (const document of composer.compose(tokens, true)) {
      const error = document.errors.find(({ message }) => !kubectlAllows.test(message));
      if (error) {
        const [offset] = error.pos;
        const syntax = { code: error.code, cure: cureFor(text, offset) };
        throw refuse(offset, `not valid YAML: ${causeOf(error)}`, syntax);
      }
      if (document.contents) yield { root: document.contents, lineAt };
    }
    linesBefore += lines.lineStarts.length - 1;
  }
}

/** Drives the parser by hand, to stop at a limit before the recursive composer sees the tree. */
function* tokenize(
  text: string,
  lines: LineCounter,
  limits: YamlLimits,
  budget: { tokens: number },
  refuse: (offset: number, problem: string) => Error,
): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of createLexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      // The first error is the one reported, so the rest need not be read.
      if (token.type === 'error') return;
    }
    // Besides collections, the stack holds the document and the current scalar.
    if (parser.stack.length > limits.depth + 2) {
      throw refuse(parser.offset, `nested more than ${limits.depth} levels deep`);
    }
    if (--budget.tokens < 0) {
      throw refuse(parser.offset, `more than ${limits.tokens} tokens; split the file`);
    }
  }
  yield* parser.end();
}

const kubectlAllows = /^Comments must be separated from other tokens/;

/** The parser's other messages quote the text, which may be a Secret's value. */
const quotingNothing = new Set<ErrorCode>([
  'BAD_INDENT',
  'BLOCK_AS_IMPLICIT_KEY',
  'BLOCK_IN_FLOW',
  'KEY_OVER_1024_CHARS',
  'MISSING_CHAR',
  'MULTILINE_IMPLICIT_KEY',
  'TAB_AS_INDENT',
]);

const causes: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash starts no known escape; double it, or use single quotes',
  BAD_SCALAR_START: 'a value starts with a reserved character, so it needs quotes',
  TAG_RESOLVE_FAILED: 'a value starts with ! and is no valid tag, so it needs quotes',
};

function causeOf({ code, message }: YAMLError): string {
  if (quotingNothing.has(code)) return message;
  return causes[code] ?? 'unexpected text, such as a stray bracket or a value that needs quotes';
}

const hints = [
  [/^\s*```/, 'remove the ``` lines around the manifest'],
  [/^\s*\/[/*]/, 'a comment starts with #'],
  [/\u00A0/, 'replace the non-breaking space on this line with a plain one'],
  [/[[{,].*\$\{/, 'inside [...] or {...}, put a ${PLACEHOLDER} in quotes'],
] as const;

/** The cure for the slips that the parser's own message does not explain. */
function cureFor(text: string, offset: number): string | undefined {
  const start = text.lastIndexOf('\n', offset) + 1;
  const [line = ''] = text.slice(start, start + 500).split('\n');
  return hints.find(([pattern]) => pattern.test(line))?.[1];
}

function textOf(input: string | Uint8Array, source: string, limits: YamlLimits): string {
  if (Buffer.byteLength(input) > limits.bytes) {
    throw new YamlError({ source }, `larger than ${limits.bytes / 2 ** 20} MiB; split the file`);
  }
  const notText = (): YamlError => new YamlError({ source }, 'not UTF-8 text; save it as UTF-8');
  let text: string;
  try {
    text = typeof input === 'string' ? input : decodeText(input, { fatal: true });
  } catch {
    throw notText();
  }
  if (text.includes('\0')) throw notText();
  // A byte order mark is not only at the start: files that were joined each bring their own.
  text = text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
  return text.endsWith('\n') ? text : `${text}\n`;
}

/** `kubectl get -o json` and `jq` print objects one after another, which YAML does not allow. */
function* splitConcatenatedJson(text: string): Generator<string> {
  let start = 0;
  if (/^\s*\{\s*"/.test(text)) {
    const nextObject = /\s*(?=\{)/y;
    let depth = 0;
    let quoted = false;
    for (let at = 0; at < text.length; at++) {
      const char = text[at];
      if (quoted && char === '\\') at++;
      else if (char === '"') quoted = !quoted;
      else if (!quoted && char === '{') depth++;
      else if (!quoted && char === '}' && --depth === 0) {
        nextObject.lastIndex = at + 1;
        if (!nextObject.test(text)) break;
        yield text.slice(start, nextObject.lastIndex);
        start = nextObject.lastIndex;
      }
    }
  }
  yield text.slice(start);
}
