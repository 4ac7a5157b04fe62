import ts from 'typescript';

/** Types that only Stowage makes, and users only read. They may gain required members. */
const ONLY_RETURNED = new Set(['ControlPlane', 'FaultProxy', 'SimulatedNode', 'TestDriver']);

/** The name under which the recorded declarations import a module. */
export const namespaceOf = (path) => `$${path.replace(/\W/g, '_')}`;

/**
 * The source of a module that pairs each export of a release with today's. A function named
 * `reads…` says that today's may be used as the released one, and `writes…` says the reverse.
 */
export function pairsSource(declarations) {
  const { statements } = ts.createSourceFile(
    'api.d.ts',
    declarations,
    ts.ScriptTarget.Latest,
    true,
  );
  const pairs = statements.filter(ts.isModuleDeclaration).flatMap(({ name: { text }, body }) =>
    body.statements.flatMap((statement) => {
      const node = statement.declarationList?.declarations[0] ?? statement;
      const { text: name } = node.name;
      const [released, today] = [`${text}.${name}`, `${text.replace('released_', '')}.${name}`];
      const values = ['reads', '', `typeof ${today}`, `typeof ${released}`];
      if (ts.isVariableDeclaration(node) || ts.isFunctionDeclaration(node)) return [values];

      const parameters = node.typeParameters ?? [];
      const list = (texts) => (texts.length > 0 ? `<${texts.join(', ')}>` : '');
      const generics = list(parameters.map((it) => it.getText()));
      const required = parameters.filter((it) => !it.default);
      return [...new Set([parameters, required].map((all) => list(all.map((it) => it.name.text))))]
        .flatMap((given) => [
          ['reads', generics, today + given, released + given],
          ...(ts.isClassDeclaration(node) || ONLY_RETURNED.has(name)
            ? []
            : [['writes', generics, released + given, today + given]]),
        ])
        .concat(ts.isClassDeclaration(node) ? [values] : []);
    }),
  );
  const functions = pairs.map(
    ([use, generics, given, wanted], index) =>
      `declare function ${use}${index}${generics}(given: ${given}, wanted: ${wanted}): void;`,
  );
  return [declarations, ...functions].join('\n');
}

/** Compiler options under which a break shows. */
export const strictOptions = {
  strict: true,
  noUncheckedIndexedAccess: true,
  noEmit: true,
  module: ts.ModuleKind.NodeNext,
  target: ts.ScriptTarget.ES2023,
  lib: ['lib.es2023.d.ts'],
  types: ['node'],
};

/** What no longer compiles for a caller or an implementer, given the file of {@link pairsSource}. */
export function brokenSignatures(program, file) {
  const checker = program.getTypeChecker();
  const source = program.getSourceFile(file);
  const isReleased = ({ declarations = [] }) =>
    declarations.some((it) => it.getSourceFile() === source);
  const show = (type) => checker.typeToString(type);
  const isRest = ({ valueDeclaration }) => valueDeclaration?.dotDotDotToken;
  const typesOfParameters = ({ parameters }) => parameters.map((it) => checker.getTypeOfSymbol(it));

  /**
   * Assignability overlooks a lost optional member, a lost last parameter, and a method's narrowed
   * parameter. Each of them stops a program from compiling, so this walks both types for them.
   */
  function* losses(released, today, path, seen = new Set()) {
    [released, today] = [released, today].map((it) => checker.getNonNullableType(it));
    if (released === today || seen.has(released) || released.isTypeParameter()) return;
    seen = new Set(seen).add(released);
    if (released.isUnion()) {
      for (const member of released.types) {
        const twin = (today.isUnion() ? today.types : [today]).filter(
          (it) => checker.isTypeAssignableTo(it, member) && checker.isTypeAssignableTo(member, it),
        );
        if (twin.length === 1) yield* losses(member, twin[0], path, seen);
      }
      return;
    }
    if (released.target && released.target === today.target && released.typeArguments) {
      const given = checker.getTypeArguments(today);
      for (const [at, it] of checker.getTypeArguments(released).entries()) {
        yield* losses(it, given[at], `${path}<>`, seen);
      }
      return;
    }
    for (const member of checker.getPropertiesOfType(released).filter(isReleased)) {
      const twin = checker.getPropertiesOfType(today).find((it) => it.name === member.name);
      const types = twin && [member, twin].map((it) => checker.getTypeOfSymbol(it));
      if (types) yield* losses(...types, `${path}.${member.name}`, seen);
      else yield `${path}.${member.name} is gone`;
    }
    for (const kind of [ts.SignatureKind.Call, ts.SignatureKind.Construct]) {
      const overloads = checker.getSignaturesOfType(today, kind);
      for (const signature of checker.getSignaturesOfType(released, kind)) {
        const found = overloads.map((it) => [...lossesOfCall(signature, it, path, seen)]);
        if (found.every((it) => it.length > 0)) yield* found[0] ?? [];
      }
    }
  }

  function* lossesOfCall(released, today, path, seen) {
    const types = typesOfParameters(today);
    for (const [at, type] of typesOfParameters(released).entries()) {
      const place = `${path}(parameter ${at + 1})`;
      if (!types[at]) {
        if (!today.parameters.some(isRest)) yield `${place} is gone`;
      } else if (isGeneric(released, at) || checker.isTypeAssignableTo(type, types[at])) {
        yield* losses(type, types[at], place, seen);
      } else yield `${place} took ${show(type)}, and takes ${show(types[at])}`;
    }
    // A class's instances have a pair of their own.
    if (released.declaration && !ts.isConstructorDeclaration(released.declaration)) {
      yield* losses(released.getReturnType(), today.getReturnType(), `${path}()`, seen);
    }
  }

  /** Two signatures have type parameters of their own, which are never assignable to each other. */
  function isGeneric({ typeParameters = [], parameters }, at) {
    const words = parameters[at].valueDeclaration?.type?.getText().match(/\w+/g) ?? [];
    return typeParameters.some(({ symbol }) => words.includes(symbol.name));
  }

  const pairs = source.statements.filter(
    (it) => ts.isFunctionDeclaration(it) && /^(reads|writes)\d+$/.test(it.name.text),
  );
  if (pairs.length === 0) throw new Error(`${file} pairs no exports`);
  return pairs.flatMap(({ name, parameters }) => {
    const [given, wanted] = parameters.map(({ type }) => checker.getTypeFromTypeNode(type));
    const title = parameters[0].type.getText().replace(/^(typeof )?(released_)?\$/, '');
    const isRead = name.text.startsWith('reads');
    const found = isRead ? [...losses(wanted, given, title)] : [];
    if (checker.isTypeAssignableTo(given, wanted)) return found;
    return [...found, `${title} breaks code that ${isRead ? 'uses' : 'makes'} one`];
  });
}
