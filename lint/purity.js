import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import ts from 'typescript';

/** Source has type annotations, so code that does I/O has to name one of these, if only as a type. */
const IO = [
  /\/(kube|csi)\/client\.js$/,
  /\/runtime\/(runtime|informers?|events|controller)\.js$/,
  /^node:(fs|net|tls|https?|http2|child_process)\b/,
];

/**
 * The first import that gives `entry` a way to do I/O, or `undefined` if it is pure.
 * @param isFollowed Whether to look into a file that is loaded with it.
 */
export function impurityOf(entry, isFollowed) {
  const files = new Set([entry]);
  for (const file of files) {
    if (!existsSync(file)) continue;
    const source = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
    for (const { moduleSpecifier, importClause, isTypeOnly } of source.statements) {
      const specifier = moduleSpecifier?.text;
      if (!specifier) continue;
      if (IO.some((pattern) => pattern.test(specifier))) return { file, specifier };
      if (!specifier.startsWith('.') || isTypeOnly || importClause?.isTypeOnly) continue;
      const next = resolve(dirname(file), specifier.replace(/\.js$/, '.ts'));
      if (isFollowed(next)) files.add(next);
    }
  }
  return undefined;
}
