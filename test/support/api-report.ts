import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const repository = fileURLToPath(new URL('../..', import.meta.url));
const outDir = join(repository, 'declared');
const readJson = (file) => JSON.parse(readFileSync(join(repository, file), 'utf8'));
const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });

/** Each import path, with its module's place under `src`. */
export const entryPoints = Object.entries(readJson('package.json').exports)
  .filter(([, file]) => file.endsWith('.js'))
  .map(([path, file]) => ({
    path: `stowage${path.slice(1)}`,
    module: file.slice('./dist/'.length, -'.js'.length),
  }));

/** A program of the declarations that the build emits, kept in memory. */
function declarationProgram() {
  const config = ts.parseJsonConfigFileContent(readJson('tsconfig.json'), ts.sys, repository);
  const options = { ...config.options, outDir, noCheck: true, emitDeclarationOnly: true };
  const roots = (folder, ending) => entryPoints.map(({ module }) => join(folder, module + ending));
  const emitted = new Map();
  const sources = ts.createProgram(roots(options.rootDir, '.ts'), options);
  sources.emit(undefined, (file, text) => emitted.set(file, text));

  const host = ts.createCompilerHost(options, true);
  return ts.createProgram(roots(outDir, '.d.ts'), options, {
    ...host,
    directoryExists: (folder) => folder.startsWith(outDir) || ts.sys.directoryExists(folder),
    fileExists: (file) => emitted.has(file) || host.fileExists(file),
    getSourceFile: (file, version) =>
      emitted.has(file)
        ? ts.createSourceFile(file, emitted.get(file), version, true)
        : (sources.getSourceFile(file) ?? host.getSourceFile(file, version)),
  });
}

const isOurs = (node) => node.getSourceFile().fileName.startsWith(outDir);
const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const isTopLevel = (node) => node.parent && ts.isSourceFile(statementOf(node).parent);
const byName = (a, b) => a.name.localeCompare(b.name, 'en');

/** Without what only tells where a declaration lives, so that moving it changes no report. */
function signatureOf(symbol) {
  return symbol.declarations
    .map((node) => {
      const text = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
      return ts.isVariableDeclaration(node) ? `const ${text};` : text;
    })
    .join('\n')
    .replace(/^(export )?(declare )?/gm, '')
    .replace(/import\("\.[^"]*"\)\./g, '')
    .replace(/^ *#private;\n/gm, '');
}

/** For each import path, a page of what it exports and of all that those signatures refer to. */
export function apiReports() {
  const program = declarationProgram();
  const checker = program.getTypeChecker();
  const resolve = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const exportsOf = new Map(
    entryPoints.map(({ path, module }) => {
      const file = program.getSourceFile(join(outDir, `${module}.d.ts`));
      return [path, checker.getExportsOfModule(checker.getSymbolAtLocation(file)).sort(byName)];
    }),
  );
  const homeOf = (symbol) =>
    [...exportsOf].find(([, exported]) => exported.some((one) => resolve(one) === symbol))?.[0];

  function reachableFrom(symbols) {
    const found = new Set(symbols);
    function visit(node) {
      const mention = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
      if (mention && resolve(mention).declarations?.some(isTopLevel)) found.add(resolve(mention));
      ts.forEachChild(node, visit);
    }
    for (const symbol of found) {
      // What another import path exports is on that path's page.
      if (symbols.includes(symbol) || !homeOf(symbol))
        symbol.declarations.filter(isOurs).forEach(visit);
    }
    return [...found].sort(byName);
  }

  function packageOf(symbol) {
    const file = relative(repository, symbol.declarations[0].getSourceFile().fileName);
    return /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(file)[1];
  }

  function report(path, exported) {
    const own = exported.map(resolve);
    const others = reachableFrom(own).filter((symbol) => !own.includes(symbol));
    const hidden = others.filter((one) => one.declarations.some(isOurs) && !homeOf(one));
    const borrowed = Object.entries(
      others
        .filter((symbol) => !hidden.includes(symbol))
        .reduce((names, symbol) => {
          (names[homeOf(symbol) ?? packageOf(symbol)] ??= []).push(symbol.name);
          return names;
        }, {}),
    ).filter(([source]) => source !== 'typescript');
    const exportedText = exported.map((alias) => {
      const symbol = resolve(alias);
      // A namespace's own name is the path of its file, which differs between machines.
      if (!symbol.declarations.some(isOurs)) return `// ${alias.name}, of ${packageOf(symbol)}`;
      const text = signatureOf(symbol);
      return alias.name === symbol.name ? text : `// Exported as ${alias.name}\n${text}`;
    });
    const code = (texts) => `\`\`\`ts\n${texts.join('\n\n')}\n\`\`\``;
    const uses = borrowed.sort().map(([source, names]) => `- \`${source}\`: ${names.join(', ')}`);
    return `${[
      `# ${path}`,
      'Generated by `npx vitest run test/api.test.ts -u`.',
      '## Exported',
      code(exportedText),
      ...(hidden.length ? ['## Reachable, but not exported', code(hidden.map(signatureOf))] : []),
      ...(uses.length ? ['## Declared elsewhere', uses.join('\n')] : []),
    ].join('\n\n')}\n`;
  }

  return new Map([...exportsOf].map(([path, exported]) => [path, report(path, exported)]));
}
