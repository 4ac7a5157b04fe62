import { expect, test } from 'vitest';
import { exampleOf, ownerExamples, ownershipOf } from '../../../test/support/owners.js';
import { textOf } from '../plan/blockage.js';
import {
  grantAdvice,
  growsItself,
  raiseOwnerCommand,
  reverted,
  unwritable,
  wouldBreak,
} from './advice.js';

const GI = 2n ** 30n;
const jbod = ownershipOf(exampleOf('strimzi', 'volume 0'));

test.for(ownerExamples)(
  'each text for $claim names the resource, the field and the value',
  (example) => {
    const owner = ownershipOf(example);
    const refused = (it, bytes) => unwritable(it, 'It is gone.', bytes);
    for (const blockage of [wouldBreak, growsItself, refused, reverted]) {
      const text = textOf(blockage(owner, 12n * GI));
      expect(text).toContain(`the ${example.resource.kind} ${example.name}`);
      expect(text).toContain(`${example.field} to 12Gi.`);
      expect(blockage(owner, 13n * GI).message).toBe(blockage(owner, 12n * GI).message);
    }
  },
);

test('a broker’s blockage', () => {
  expect(textOf(wouldBreak(jbod, 12n * GI))).toBe(
    'Strimzi fails on a claim that is larger than it asks for, so only its resource may be raised. A GrowthPolicy with owners: Update does that. By hand, in the KafkaNodePool db, set spec.storage.volumes[id=0].size to 12Gi.',
  );
});

test('a setting that the operator needs is named, unless it is known to be on', () => {
  const example = exampleOf('percona-xtradb');
  const owner = ownershipOf(example);
  expect(wouldBreak(owner, GI).detail).toContain('spec.enableVolumeExpansion to true');
  const read = { ...owner, object: { spec: example.spec('1Gi') } };
  expect(wouldBreak(read, GI).detail).not.toContain('true');
});

test('the command patches a plain field, and edits a list whose order is unknown', () => {
  expect(raiseOwnerCommand(ownershipOf(exampleOf('strimzi')), 12n * GI).join(' ')).toBe(
    'kubectl patch kafkanodepools.kafka.strimzi.io db -n shop --type merge -p {"spec":{"storage":{"size":"12Gi"}}}',
  );
  expect(raiseOwnerCommand(jbod, 12n * GI).join(' ')).toBe(
    'kubectl edit kafkanodepools.kafka.strimzi.io db -n shop',
  );
});

test.for([
  [jbod, 'strimzi'],
  [{ ...jbod, row: 'mine' }, 'kafkanodepools.kafka.strimzi.io'],
  [{ ...ownershipOf(exampleOf('rabbitmq')), writes: 'Both' }, 'rabbitmqclusters.rabbitmq.com'],
])('the advice gives a name that grants the right (%#)', ([ownership, name]) => {
  expect(grantAdvice(ownership)).toContain(`Add ${name} to --owners`);
});
