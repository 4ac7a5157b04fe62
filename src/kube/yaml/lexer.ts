import { Lexer } from 'yaml';

type Lexing = () => Generator<string, unknown>;

/** What the lexer keeps to itself. The tests of unindented values fail if a release renames these. */
interface LexerState {
  indentNext: number;
  parseQuotedScalar: Lexing;
  parseFlowCollection: Lexing;
}

/**
 * A lexer that, like kubectl's, asks for no indentation between quotes or brackets. YAML itself
 * does, and the library has no option for it.
 */
export function createLexer(): Lexer {
  const lexer = new Lexer();
  const state = lexer as unknown as LexerState;
  for (const step of ['parseQuotedScalar', 'parseFlowCollection'] as const) {
    const strict = state[step].bind(state);
    state[step] = function* () {
      const { indentNext } = state;
      state.indentNext = 0;
      const next = yield* strict();
      state.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}
