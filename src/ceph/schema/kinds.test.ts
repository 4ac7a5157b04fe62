import { describe, expect, test } from 'vitest';
import { caseNames, readCase } from '../../../test/support/ceph-cases.js';
import { requireReferenceCrds } from '../../../test/support/ceph.js';
import { readDocuments } from '../../kube/yaml/documents.js';
import { cephResources } from '../resources.js';
import { cephCrds, cephKinds } from './kinds.js';

const parse = (document) =>
  cephKinds.find(({ resource }) => resource.kind === document.object.kind).parse(document);
const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;

/** Compared in other ways: by descending, or by the tests of rules and patterns below. */
const NOT_COMPARED = ['description', 'properties', 'items', 'additionalProperties', 'anyOf'];
const bareRules = (rules) => rules?.map(({ rule }) => rule.replace(/[()\s]/g, ''));

/** Where our schema treats a field of theirs otherwise than they do. */
function differences(theirs, ours, path) {
  if (!ours) return [`${path}: dropped`];
  if (ours['x-kubernetes-preserve-unknown-fields'] && !ours.properties) {
    return theirs.type === 'object' ? [] : [`${path}: type`];
  }
  const valueOf = (node, keyword) => {
    if (keyword === 'x-kubernetes-validations') return bareRules(node[keyword]);
    if (keyword === 'pattern') return node.pattern !== undefined;
    // The format int32 and this maximum say the same.
    if (keyword === 'format') return node.format ?? (node.maximum === 2 ** 31 - 1 && 'int32');
    if (keyword === 'maximum' && node.format === 'int32') return 2 ** 31 - 1;
    return Array.isArray(node[keyword]) ? [...node[keyword]].sort() : node[keyword];
  };
  const keywords = Object.keys({ ...theirs, ...ours }).filter((it) => !NOT_COMPARED.includes(it));
  const differs = (keyword) =>
    JSON.stringify(valueOf(theirs, keyword)) !== JSON.stringify(valueOf(ours, keyword));
  return [
    ...keywords.filter(differs).map((keyword) => `${path}: ${keyword}`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([name, field]) =>
      differences(field, ours.properties?.[name], `${path}.${name}`),
    ),
    ...['items', 'additionalProperties'].flatMap((key) =>
      theirs[key] ? differences(theirs[key], ours[key], `${path}[]`) : [],
    ),
  ];
}

describe("beside ceph-csi-operator's CRDs", () => {
  test.for(cephCrds.map((crd) => [crd.spec.names.kind, crd]))(
    '%s has every field, with the same type, bounds, default and rules',
    ([kind, ours], context) => {
      const theirs = requireReferenceCrds(context).find((it) => it.spec.names.kind === kind);
      const { group, scope, names, versions } = theirs.spec;
      expect(ours.spec).toMatchObject({
        group,
        scope,
        names,
        versions: versions.map(({ schema, ...version }) => version),
      });
      // They limit a Driver's name by a rule, and we by a pattern.
      const expected = kind === 'Driver' ? ['Driver: x-kubernetes-validations'] : [];
      expect(differences(schemaOf(theirs), schemaOf(ours), kind)).toEqual(expected);
    },
  );

  test('the same sizes are accepted', (context) => {
    const [theirs, ours] = [requireReferenceCrds(context), cephCrds].map((crds) => {
      const { spec } = schemaOf(crds.find((it) => it.spec.names.kind === 'Driver')).properties;
      return new RegExp(spec.properties.log.properties.rotation.properties.maxLogSize.pattern);
    });
    const numbers = ['', '1', '+1', '-1', '1.', '.5', '1.5', '.', '1 '];
    const suffixes = ['', 'k', 'K', 'Ki', 'ki', 'm', 'n', 'Ei', 'E', 'e3', 'E-1.5', 'e', 'MB'];
    const sizes = numbers.flatMap((number) => suffixes.map((suffix) => number + suffix));
    expect(sizes.filter((it) => ours.test(it))).toEqual(sizes.filter((it) => theirs.test(it)));
  });
});

test('the descriptors that the operator loads are those of the kinds', () => {
  expect(cephKinds.map(({ resource }) => resource)).toEqual(cephResources);
});

test.for(caseNames)('parse keeps the input of %s', (name) => {
  const documents = readCase(name).applied.flat();
  expect(documents.length).toBeGreaterThan(0);
  for (const document of documents.filter(({ object }) => object.kind !== 'ConfigMap')) {
    expect(parse(document)).toEqual(document.object);
  }
});

test.for([
  ['Driver', 'xrbd.csi.ceph.com', {}, /metadata\.name.*TYPE is rbd/],
  ['Driver', 'rbd.csi.ceph.com', { log: { rotation: {} } }, /set maxLogSize or periodicity/],
  ['Driver', 'rbd.csi.ceph.com', { log: { rotation: { maxLogSize: '1MB' } } }, /such as 100M/],
  ['Driver', 'rbd.csi.ceph.com', { imageSet: {} }, /imageSet.*must not be empty/],
  ['Driver', 'rbd.csi.ceph.com', { nodePlugin: { replicas: 1 } }, /replicas.*unknown field/],
  ['CephConnection', 'east', {}, /monitors.*is required/],
  ['ClientProfile', 'p', {}, /cephConnectionRef.*is required/],
])('parse refuses the %s %s with %j', ([kind, name, spec, message]) => {
  const text = JSON.stringify({ apiVersion: 'csi.ceph.io/v1', kind, metadata: { name }, spec });
  expect(() => parse(readDocuments(text, 'input.json')[0])).toThrow(message);
});
