import { expect, it } from 'vitest';
import { customisedRelease } from '../../test/support/ebs-release.js';
import { containerOf } from '../../test/support/ebs.js';
import { lossesOf } from '../drivers/sync/losses/compare.js';
import { importInstallation } from './import/import.js';
import { planEbsDriver } from './plan.js';

const ofKind = (objects, kind) => objects.find((it) => it.kind === kind);

/** The paths that the controller of the customised release would lose to this spec. */
function lostTo(spec) {
  const { documents, adoption } = planEbsDriver({ spec });
  const desired = ofKind(
    documents.map(({ object }) => object),
    'Deployment',
  );
  const live = ofKind(customisedRelease(), 'Deployment');
  const losses = lossesOf(live, { desired, exclusive: ['spec'], tolerated: [] });
  return adoption.filter(losses, desired).map(({ path }) => path);
}

it('takes a value that the spec gives as asked for, but not a list that lacks an item', () => {
  const fileSystem = 'containers[csi-provisioner].args[--default-fstype]';
  expect(lostTo({})).toContain(fileSystem);
  const lost = lostTo({ controller: { defaultFsType: 'ext3', tolerations: [{ key: 'other' }] } });
  expect(lost).not.toContain(fileSystem);
  expect(lost).toContain('tolerations[dedicated]');
});

function importOf(change, facts = {}) {
  const objects = customisedRelease();
  const [controller, node] = ['Deployment', 'DaemonSet'].map((kind) => ofKind(objects, kind));
  const others = objects.filter((it) => it !== controller && it !== node);
  change({ controller, node, others, plugin: containerOf(controller, 'ebs-plugin') });
  return importInstallation({ controller, node, others, extraDaemonSets: [], ...facts });
}

function imported(change, facts = {}) {
  const { driver, losses } = importOf(change, facts);
  expect(losses).toEqual([]);
  return driver.spec;
}

it.each([
  [
    'a flag that an old image lacks',
    ({ plugin }) => (plugin.args = plugin.args.filter((it) => !it.includes('batching'))),
    { controller: { omitArgs: ['--batching'] } },
  ],
  [
    'tags that the field would refuse',
    ({ plugin }) => plugin.args.push('--extra-tags=kubernetes.io/a=b'),
    { controller: { additionalArgs: expect.arrayContaining(['--extra-tags=kubernetes.io/a=b']) } },
  ],
  [
    'a repeated flag',
    ({ node }) => containerOf(node, 'ebs-plugin').args.push('--v=5'),
    { node: { additionalArgs: ['--v=2', '--v=5'] } },
  ],
  [
    'two regions',
    ({ plugin, node }) => {
      plugin.env.push({ name: 'AWS_REGION', value: 'eu-west-1' });
      containerOf(node, 'ebs-plugin').env.push({ name: 'AWS_REGION', value: 'eu-west-2' });
    },
    { node: { env: [{ name: 'AWS_REGION', value: 'eu-west-2' }] } },
  ],
  [
    'defaults that were taken away',
    ({ controller: { spec }, others }) => {
      const { affinity, priorityClassName, tolerations, ...rest } = spec.template.spec;
      spec.template.spec = rest;
      others.splice(others.indexOf(ofKind(others, 'PodDisruptionBudget')), 1);
    },
    {
      controller: {
        affinity: { nodeAffinity: {}, podAntiAffinity: {} },
        priorityClassName: '',
        tolerations: [],
        podDisruptionBudget: { enabled: false },
      },
    },
  ],
  [
    "the volume modifier's image",
    ({ controller }) =>
      controller.spec.template.spec.containers.push({
        name: 'volumemodifier',
        image: 'mirror/m:1',
      }),
    { controller: { volumeModificationFeature: { enabled: true, image: 'mirror/m:1' } } },
  ],
  [
    "what the API server fills in where the chart's older versions say nothing",
    ({ plugin, controller }) => {
      plugin.terminationMessagePolicy = 'File';
      controller.spec.strategy.rollingUpdate.maxSurge = '25%';
    },
    { controller: { updateStrategy: { rollingUpdate: { maxSurge: '25%' } } } },
  ],
  [
    'a further right',
    ({ others }) =>
      ofKind(others, 'ClusterRole').rules.push({
        apiGroups: [''],
        resources: ['secrets'],
        verbs: ['get'],
      }),
    {
      controller: {
        sidecars: {
          'csi-provisioner': { additionalClusterRoleRules: [{ resources: ['secrets'] }] },
        },
      },
    },
  ],
])('imports %s', (_, change, expected) => {
  expect(imported(change)).toMatchObject(expected);
});

it("names the chart's optional Secret as the credentials only if it exists", () => {
  const withKeys = ({ plugin }) => {
    plugin.env = Object.entries({
      AWS_ACCESS_KEY_ID: 'key_id',
      AWS_SECRET_ACCESS_KEY: 'access_key',
    }).map(([name, key]) => ({
      name,
      valueFrom: { secretKeyRef: { name: 'aws', key, optional: true } },
    }));
  };
  const [present, absent] = [true, false].map((it) => imported(withKeys, { hasAccessSecret: it }));
  expect([present.credentials, present.controller.env]).toEqual([{ secret: 'aws' }, undefined]);
  expect([absent.credentials, absent.controller.env.length]).toEqual([undefined, 2]);
});

it.each([
  ['AWS_SESSION_TOKEN', 'hunter2', false],
  ['HTTPS_PROXY', 'http://me:hunter2@proxy:3128', false],
  ['HTTPS_PROXY', 'http://me:$(PASSWORD)@proxy:3128', true],
  ['AWS_WEB_IDENTITY_TOKEN_FILE', '/var/run/token', true],
])('%s=%s is printed: %s', (name, value, isPrinted) => {
  const { driver, losses, notes } = importOf(({ plugin }) => plugin.env.push({ name, value }));
  expect(JSON.stringify([driver, losses, notes]).includes(value)).toBe(isPrinted);
  expect(losses).toEqual(isPrinted ? [] : [expect.stringContaining(`env[${name}] is dropped`)]);
});
