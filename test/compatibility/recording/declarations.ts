import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { namespaceOf } from '../signatures.js';

const printer = ts.createPrinter({ removeComments: true });
const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const isTopLevel = (node) => Boolean(node.parent) && ts.isSourceFile(statementOf(node).parent);
const isPrivate = (node) =>
  (node.name && ts.isPrivateIdentifier(node.name)) ||
  ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private;

/** Each import path of a built package, with its JavaScript file. */
export function importPathsOf(checkout) {
  const { exports } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  return Object.entries(exports)
    .filter(([, file]) => file.endsWith('.js'))
    .map(([path, file]) => ({ path: `stowage${path.slice(1)}`, file: join(checkout, file) }));
}

/**
 * All that a built package declares, as one file with a namespace for each import path.
 *
 * Where one export mentions another, the mention points to the package under test, as it would in
 * a user's program. So each export is compared by itself, and a new method of `Client` does not
 * count against every function that takes one. Private members go, as they make a class nominal.
 */
export function flatDeclarations(checkout) {
  const entries = importPathsOf(checkout).map(({ path, file }) => {
    return { path, file: file.replace(/\.js$/, '.d.ts') };
  });
  const program = ts.createProgram(
    entries.map(({ file }) => file),
    { module: ts.ModuleKind.NodeNext, types: [] },
  );
  const checker = program.getTypeChecker();
  const resolve = (it) => (it.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(it) : it);
  const isOurs = (node) => node.getSourceFile().fileName.startsWith(join(checkout, 'dist/'));
  const exportsOf = ({ file }) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));

  const imports = new Set(entries.map(({ path }) => path));
  const names = new Map();
  const taken = new Set();
  for (const entry of entries.toReversed()) {
    for (const alias of exportsOf(entry)) {
      names.set(resolve(alias), `${namespaceOf(entry.path)}.${alias.name}`);
      taken.add(alias.name);
    }
  }
  const unexported = [];

  function nameOf(symbol) {
    if (!names.has(symbol)) {
      let { name } = symbol;
      while (taken.has(name)) name += '_';
      taken.add(name);
      names.set(symbol, name);
      unexported.push(symbol);
    }
    return names.get(symbol);
  }

  /** What stands for this identifier outside its own file, if that differs. */
  function mentionOf(node) {
    const symbol = node.parent.name === node ? undefined : checker.getSymbolAtLocation(node);
    if (!symbol) return undefined;
    const target = resolve(symbol);
    if (target.declarations?.some((it) => isOurs(it) && isTopLevel(it))) return nameOf(target);
    const [declaration] = symbol.declarations ?? [];
    const statement = ts.findAncestor(declaration, ts.isImportDeclaration);
    if (!statement || !isOurs(statement)) return undefined;
    const path = statement.moduleSpecifier.text;
    imports.add(path);
    if (ts.isNamespaceImport(declaration)) return namespaceOf(path);
    const isNamed = ts.isImportSpecifier(declaration);
    return `${namespaceOf(path)}.${isNamed ? (declaration.propertyName ?? declaration.name).text : 'default'}`;
  }

  function textOf(symbol, name) {
    const transformer = (context) => (root) => {
      const { factory } = context;
      function visit(node) {
        if (node === root.name) return factory.createIdentifier(name);
        if (ts.isClassElement(node) && isPrivate(node)) return undefined;
        if (ts.isImportTypeNode(node) && node.argument.literal.text.startsWith('.')) {
          const typeArguments = ts.visitNodes(node.typeArguments, visit);
          const target = factory.createIdentifier(mentionOf(node.qualifier));
          return node.isTypeOf
            ? factory.createTypeQueryNode(target, typeArguments)
            : factory.createTypeReferenceNode(target, typeArguments);
        }
        const mention = ts.isIdentifier(node) && mentionOf(node);
        return mention
          ? factory.createIdentifier(mention)
          : ts.visitEachChild(node, visit, context);
      }
      return visit(root);
    };
    return symbol.declarations
      .map((node) => {
        const [changed] = ts.transform(node, [transformer]).transformed;
        const text = printer.printNode(ts.EmitHint.Unspecified, changed, node.getSourceFile());
        return ts.isVariableDeclaration(node) ? `const ${text};` : text;
      })
      .map((text) => text.replace(/^(export )?(declare )?/, '').replace(/^ +/gm, ''))
      .join('\n');
  }

  const namespaces = entries.map((entry) => {
    const texts = exportsOf(entry).map((alias) => textOf(resolve(alias), alias.name));
    return `export declare namespace released_${namespaceOf(entry.path)} {\n${texts.join('\n')}\n}`;
  });
  const helpers = [];
  // The list grows while it is read.
  for (const symbol of unexported) helpers.push(`declare ${textOf(symbol, names.get(symbol))}`);
  return [
    '/* eslint-disable */',
    ...[...imports].map((path) => `import * as ${namespaceOf(path)} from '${path}';`),
    ...namespaces,
    ...helpers,
  ];
}
