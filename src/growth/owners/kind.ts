import { z } from 'zod';
import { defineCustomKind, objectName, withRules, type CustomObject } from '../../kube/crd.js';
import { SETTING_PATH, SIZE_PATH } from './field-path.js';
import { claimOwners } from './resources.js';
import { LABEL_KEY, PLACEHOLDER } from './template.js';

const text = (pattern: RegExp, message: string): z.ZodString =>
  z.string().max(317).regex(pattern, message);

const labelKey = text(new RegExp(`^${LABEL_KEY}$`), 'must be the key of a label');
const labels = z.record(z.string(), z.string().max(63));
const template = text(
  new RegExp(String.raw`^([\w. -]|${PLACEHOLDER})+$`),
  'must be plain text with {LABEL} and <PART>, such as data-<id>-{example.com/cluster}',
);
const setting = text(SETTING_PATH, 'must be a path, such as spec.autoscaling.enabled');
const settings = z.array(setting).min(1).max(8);

const resource = z.strictObject({
  group: objectName(),
  versions: z
    .array(text(/^[a-z][a-z0-9]*$/, 'must be a version, such as v1'))
    .min(1)
    .max(4)
    .describe('They are tried in this order. The fields must be the same in each.'),
  kind: text(/^[A-Za-z][A-Za-z0-9]*$/, 'must be letters and digits'),
  plural: text(/^[a-z][a-z0-9-]*$/, 'must be lower-case letters, digits and "-"'),
});

const volumeFields = z.strictObject({
  matchLabels: labels.optional().describe('Only claims that also have these labels.'),
  claimName: template
    .optional()
    .describe(
      "Only claims with such a name, once a final -NUMBER is taken off. {KEY} stands for the value of the claim's label, and <NAME> for any text, which it names.",
    ),
  holds: template
    .optional()
    .describe('What such a claim holds, if not the main data. A group never mixes them.'),
  sizeFields: z
    .array(text(SIZE_PATH, 'must be a path, such as spec.volumes[name={example.com/volume}].size'))
    .min(1)
    .max(8)
    .describe('Where the size is. The first field that is set counts.'),
  growsItselfIf: settings
    .optional()
    .describe(
      'If one of these fields is set, and not false, the operator grows such claims itself.',
    ),
});

const volume = withRules(volumeFields, {
  cel: "self.sizeFields.all(field, !field.contains('<')) || has(self.claimName)",
  holds: ({ sizeFields, claimName }) => claimName !== undefined || !sizeFields.join().includes('<'),
  message: 'a <PART> in sizeFields needs a claimName that has it',
});

const autoscaler = z.strictObject({
  resource,
  nameField: setting.describe("The field that holds the owner's name."),
  growsIf: setting.describe('The field that is set if it manages storage.'),
});

const spec = withRules(
  z.strictObject({
    disabled: z
      .boolean()
      .optional()
      .describe('Switches off the built-in row of this name. No other field is needed then.'),
    operator: text(/^[\w .()-]+$/, 'must be a plain name')
      .optional()
      .describe("The operator's name, for messages. Default: the name of this object."),
    resource: resource.optional().describe("The owner's kind. It is in the claim's namespace."),
    matchLabels: labels.optional().describe('Only claims with these labels.'),
    withoutLabels: z
      .array(labelKey)
      .max(8)
      .optional()
      .describe('Only claims that have none of these keys.'),
    nameLabel: labelKey.optional().describe("The claim's label that holds the owner's name."),
    sharedLabels: z
      .array(labelKey)
      .max(8)
      .optional()
      .describe(
        'Keys for an owner whose name is not enough. One with another value than the claim is not its owner.',
      ),
    writes: z
      .enum(['Claims', 'Owner', 'Both'])
      .optional()
      .describe(
        'What a policy with owners: Update raises. Choose Owner if the operator fails on a claim that is larger than it asks; such a claim is never raised.',
      ),
    volumes: z
      .array(volume)
      .min(1)
      .max(32)
      .optional()
      .describe("The operator's sorts of claim. The first that fits counts."),
    needsOneOf: settings
      .optional()
      .describe('Raising the owner grows no claim unless one of these fields is true.'),
    claimsOnlyIf: settings
      .optional()
      .describe(
        'If one of these fields is true, the operator leaves the size of its claims to others.',
      ),
    ordinalsField: setting
      .optional()
      .describe('A list of the numbers that end the names of the claims in use.'),
    autoscaler: autoscaler
      .optional()
      .describe("Another kind, with which the operator grows an owner's claims itself."),
  }),
  {
    cel: '(has(self.disabled) && self.disabled) || (has(self.resource) && has(self.nameLabel) && has(self.writes) && has(self.volumes))',
    holds: ({ disabled, resource, nameLabel, writes, volumes }) =>
      disabled === true || [resource, nameLabel, writes, volumes].every(Boolean),
    message: 'needs resource, nameLabel, writes and volumes, unless disabled is true',
  },
);

export type ClaimOwnerSpec = z.output<typeof spec>;
export type OwnerResource = z.output<typeof resource>;
export type OwnerVolume = z.output<typeof volume>;
export type Autoscaler = z.output<typeof autoscaler>;
/** How to tell the claims of one kind of an operator, and where that kind holds their size. */
export type ClaimOwner = CustomObject<ClaimOwnerSpec, object>;

export const claimOwnerKind = defineCustomKind({
  ...claimOwners,
  description:
    'Tells growth which claims an operator owns, and where its resource holds their size. It replaces a built-in row of the same name.',
  categories: ['stowage'],
  spec,
  status: z.object({}),
  columns: [
    { name: 'Owner', type: 'string', jsonPath: '.spec.resource.kind' },
    { name: 'Writes', type: 'string', jsonPath: '.spec.writes' },
    { name: 'Disabled', type: 'boolean', jsonPath: '.spec.disabled' },
  ],
});
