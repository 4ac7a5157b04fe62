import { expect, it } from 'vitest';
import { badSpecs, goodSpecs } from '../../test/support/ebs.js';
import { readDocuments } from '../kube/yaml/documents.js';
import { parseEbsDriver } from './ebs-driver.js';

function parse(spec, name = 'cluster') {
  const head = { apiVersion: 'stowage.dev/v1alpha1', kind: 'EBSCSIDriver', metadata: { name } };
  return parseEbsDriver(readDocuments(JSON.stringify({ ...head, spec }), 'ebs.json')[0]);
}

it.each(goodSpecs)('accepts %j unchanged', (spec) => {
  expect(parse(spec).spec).toEqual(spec);
});

it.each([undefined, null])('takes a spec that is %s as empty', (spec) => {
  expect(parse(spec).spec).toEqual({});
});

it.each(badSpecs)('refuses %j', (spec, problem) => {
  expect(() => parse(spec)).toThrow(problem);
});

it('refuses another name', () => {
  expect(() => parse({}, 'ebs')).toThrow('metadata.name: must be "cluster"');
});
