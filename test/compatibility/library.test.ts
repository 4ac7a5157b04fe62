// A program that was written against a release's library compiles and loads against today's.
import { cpSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { beforeAll, describe, expect, test } from 'vitest';
import { useBuiltPackage } from '../support/package.js';
import { exportedValues } from './exported-values.js';
import { lost, releases } from './releases.js';
import { brokenSignatures, pairsSource, strictOptions } from './signatures.js';

const project = useBuiltPackage();

describe.for(releases())('since release $name', (release) => {
  let root, program, pairs, examples;
  beforeAll(async () => {
    pairs = await project.writeScript(`${release.name}.ts`, pairsSource(release.text('api.d.ts')));
    root = dirname(pairs);
    const folder = join(root, release.name);
    cpSync(join(release.folder, 'examples'), folder, { recursive: true });
    examples = readdirSync(folder, { recursive: true })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => join(folder, file));
    const typeRoots = [join(root, 'node_modules/@types')];
    program = ts.createProgram([pairs, ...examples], { ...strictOptions, typeRoots });
  });

  function errorsIn(name) {
    const file = program.getSourceFile(name);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'),
    );
  }

  test('every import path exports every value', () => {
    const recorded = release.lines('exports.txt');
    const paths = new Set(recorded.map((fact) => fact.split(' ')[0]));
    expect(lost(recorded, exportedValues(root, [...paths]))).toEqual([]);
  });

  test('every type is exported, and old callers and implementers compile', () => {
    expect.soft(errorsIn(pairs)).toEqual([]);
    expect(brokenSignatures(program, pairs)).toEqual([]);
  });

  test('its examples compile', () => {
    expect(examples).not.toEqual([]);
    expect(examples.flatMap(errorsIn)).toEqual([]);
  });
});
