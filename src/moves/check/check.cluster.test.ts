import { describe, expect, test } from 'vitest';
import { eventually, testClient } from '../../../test/support/cluster.js';
import { MOVER_IMAGE, useMoveCluster } from '../../../test/support/moves.js';
import { claimMetadata, createOwner, exampleOf } from '../../../test/support/owners.js';
import { admissionPolicies, admissionPolicyBindings } from '../../kube/admission.js';
import { allow } from '../../kube/rbac.js';
import { defineResource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { minimalCrd } from '../../testing/minimal-crd.js';
import { checkMove } from './check.js';

const stage = useMoveCluster({ runsOperator: false });
const { cluster } = stage;
const limitRanges = defineResource({
  ...kinds.resourceQuotas,
  kind: 'LimitRange',
  plural: 'limitranges',
});

/** As the operator, or as the command under an account. */
async function check({ namespace }, { spec = {}, account = undefined } = {}) {
  const client = testClient((account ?? stage.account).connection);
  const move = {
    metadata: { namespace, name: 'move', uid: account ? undefined : crypto.randomUUID() },
    spec: { claimName: 'data-db-0', size: '2Gi', ...spec },
  };
  return checkMove(client, move, { stage: 'start', moverImage: account ? undefined : MOVER_IMAGE });
}

const reasonsOf = (findings) => findings.map(({ reason }) => reason);
/** Admission and controllers learn of a change a little later. */
const untilRefused = (db, reasons, options) =>
  expect.poll(async () => reasonsOf((await check(db, options)).refusals)).toEqual(reasons);

/** Refuses in this namespace what the expression does not allow. */
async function admitOnly(namespace, resource, expression) {
  const metadata = { name: `${namespace}-${resource}` };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] },
    ],
  };
  const policy = { matchConstraints, validations: [{ expression }] };
  const binding = { policyName: metadata.name, validationActions: ['Deny'] };
  await cluster.client.create(admissionPolicies, { metadata, spec: policy });
  await cluster.client.create(admissionPolicyBindings, { metadata, spec: binding });
}

describe('a check', () => {
  test('passes for the operator and for a tenant, and changes nothing', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const [pod, claim] = [await db.untilReady(), await db.claim()];
    const target = { storageClassName: 'fast', size: '2Gi' };
    expect(await check(db, { spec: target })).toMatchObject({
      refusals: [],
      warnings: [{ reason: 'TemplateDiffers' }],
      terms: { target: { ...target, selectedNode: stage.node.name } },
      mover: { nodeName: stage.node.name, canCopyLive: true },
    });

    const rules = [allow('', ['persistentvolumeclaims', 'pods'], ['get', 'list'])];
    const account = await cluster.controlPlane.createAccount({ namespace, name: 'tenant', rules });
    const { refusals, warnings, terms } = await check(db, { spec: target, account });
    expect([refusals, reasonsOf(warnings), terms.target]).toEqual([[], ['NotChecked'], target]);
    expect(warnings[0].message).toMatch(/create pods\/eviction.*get nodes/);
    // This cluster has no such kind, so no right is missing.
    expect(warnings[0].message).not.toContain('growthpolicies');

    await untilRefused(db, ['ClaimNotFound'], { spec: { claimName: 'other' } });
    await untilRefused(db, ['ClassNotFound'], { spec: { storageClassName: 'other' } });
    expect((await cluster.client.list(kinds.pods, { namespace })).items).toEqual([pod]);
    const claims = await cluster.client.list(kinds.persistentVolumeClaims, { namespace });
    expect(claims.items).toEqual([claim]);
  });

  test('asks the quota, the budgets and admission', async () => {
    const db = await stage.createDatabase();
    const { client } = cluster;
    const named = (name) => ({ namespace: db.namespace, name });
    const spec = (storage) => ({ hard: { 'requests.storage': storage } });
    await client.create(kinds.resourceQuotas, { metadata: named('q'), spec: spec('11Gi') });
    await untilRefused(db, ['OverQuota']);
    // The dry run of the kept claim is over this one too, and must pass.
    await client.patch(kinds.resourceQuotas, named('q'), { spec: spec('12Gi') });
    await untilRefused(db, []);

    const budgets = kinds.podDisruptionBudgets;
    await client.create(budgets, { metadata: named('a'), spec: { selector: {}, minAvailable: 1 } });
    await untilRefused(db, ['DisruptionBudget']);
    await client.patch(budgets, named('a'), { spec: { minAvailable: 0 } });
    await untilRefused(db, []);
    await client.create(budgets, { metadata: named('b'), spec: { selector: {}, minAvailable: 0 } });
    await untilRefused(db, ['EvictionRefused']);
    await client.delete(budgets, named('b'));

    const limits = [{ type: 'PersistentVolumeClaim', min: { storage: '5Gi' } }];
    await client.create(limitRanges, { metadata: named('least'), spec: { limits } });
    await untilRefused(db, ['NewClaimRefused', 'ClaimRefused']);
    await client.delete(limitRanges, named('least'));
    await admitOnly(db.namespace, 'persistentvolumeclaims', "object.metadata.name != 'data-db-0'");
    await untilRefused(db, ['ClaimRefused']);
  });

  test('the mover passes baseline and a quota, and takes the defaults of a narrow LimitRange', async () => {
    const db = await stage.createDatabase();
    const { client } = cluster;
    const metadata = { namespace: db.namespace, name: 'compute' };
    await db.untilReady();
    const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
    await client.patch(kinds.namespaces, { name: db.namespace }, { metadata: { labels } });
    const hard = { cpu: '1', memory: '1Gi', 'limits.cpu': '1', 'limits.memory': '1Gi' };
    await client.create(kinds.resourceQuotas, { metadata, spec: { hard } });
    await eventually(async () => (await client.get(kinds.resourceQuotas, metadata)).status?.used);
    const { refusals, mover } = await check(db);
    expect([refusals, mover.user, mover.usesDefaultResources]).toEqual([[], undefined, undefined]);

    const limits = [{ type: 'Container', max: { cpu: '500m', memory: '256Mi' } }];
    await client.create(limitRanges, { metadata, spec: { limits } });
    await eventually(async () => (await check(db)).mover?.usesDefaultResources);
    await untilRefused(db, []);
  });

  test("takes the workload's user where no root is admitted", async () => {
    const [known, unknown] = await Promise.all([
      stage.createDatabase({ podSpec: { securityContext: { runAsUser: 999 } } }),
      stage.createDatabase(),
    ]);
    expect((await check(known)).mover.user).toBeUndefined();
    await admitOnly(known.namespace, 'pods', 'object.spec.securityContext.runAsUser != 0');
    expect(await eventually(async () => (await check(known)).mover.user)).toEqual({
      runAsUser: 999,
    });

    const metadata = { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } };
    for (const { namespace: name } of [known, unknown]) {
      await cluster.client.patch(kinds.namespaces, { name }, { metadata });
    }
    await untilRefused(unknown, ['UserUnknown']);
    await untilRefused(known, []);
  });

  test('reads the owner, if there is one, and passes once that has the new size', async () => {
    const example = exampleOf('cloudnative-pg');
    const db = await stage.createDatabase();
    const { namespace } = db;
    const patch = { metadata: { labels: claimMetadata(example).labels } };
    await cluster.client.patch(kinds.persistentVolumeClaims, (await db.claim()).metadata, patch);
    await untilRefused(db, []);
    await cluster.installCrds(minimalCrd(example.resource));
    const owner = await createOwner(cluster.client, example, { namespace });
    await untilRefused(db, ['OwnerWouldGrowBack']);
    await cluster.client.patch(example.resource, owner.metadata, { spec: example.spec('2Gi') });
    expect(await check(db)).toMatchObject({ refusals: [], warnings: [] });

    await cluster.client.delete(admissionPolicyBindings, { name: 'stowage-move-hold' });
    await untilRefused(db, ['HoldNotInstalled']);
  });
});
