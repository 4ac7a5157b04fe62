import ts from 'typescript';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/credentials.js';
import { brokenSignatures, pairsSource, strictOptions } from './signatures.js';

function breaksBetween(released, today) {
  const { write } = scratchFolder();
  write('today.d.ts', `export ${today}`);
  const declarations = `import * as $stowage from './today.js';
    export declare namespace released_$stowage { ${released} }`;
  const file = write('pairs.ts', pairsSource(declarations));
  const options = { ...strictOptions, lib: ['lib.es5.d.ts'], types: [] };
  return brokenSignatures(ts.createProgram([file], options), file);
}

test.for([
  ['function f(a: string): void;', 'function f(a: string, b: 1): void;', 'code that uses'],
  ['function f(a: string, b?: 1): void;', 'function f(a: string): void;', 'parameter 2) is gone'],
  ['function f(): string;', 'function f(): string | undefined;', 'code that uses'],
  ['function f(a?: { b?: 1; c?: 1 }): void;', 'function f(a?: { b?: 1 }): void;', '.c is gone'],
  ['function f(): Promise<{ a: 1; b?: 1 }>;', 'function f(): Promise<{ a: 1 }>;', '.b is gone'],
  ['class A { m(a: 1 | 2): void }', 'class A { m(a: 1): void }', 'took 1 | 2, and takes 1'],
  ['class A<T> { m(a: T | 1): void }', 'class A<T> { m(a: T): void }', 'and takes T'],
  ['class A { constructor(a: 1 | 2) }', 'class A { constructor(a: 1) }', 'and takes 1'],
  ['interface A { a: 1 }', 'interface A { a: 1; b(): void }', 'code that makes'],
  ['interface A { a: 1; b?: 1 }', 'interface A { a: 1 }', '.b is gone'],
  ['type A = 1 | 2;', 'type A = 1;', 'code that makes'],
])('%s may not become %s', ([released, today, message]) => {
  expect(breaksBetween(released, today).join('\n')).toContain(message);
});

test.for([
  ['function f(a: 1): 1 | 2;', 'function f(a: 1 | 2, b?: 1): 1;'],
  ['class A<T> { m(a: T): void }', 'class A<T> { #private; m(a: T): void; n(): void }'],
  ['interface A { a: 1 }', 'interface A { a: 1; b?: 1 }'],
  ['interface ControlPlane { a: 1 }', 'interface ControlPlane { a: 1; b(): void }'],
])('%s may become %s', ([released, today]) => {
  expect(breaksBetween(released, today)).toEqual([]);
});
