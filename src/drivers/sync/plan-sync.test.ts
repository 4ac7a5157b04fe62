import { expect, it } from 'vitest';
import { ApiError } from '../../kube/api-error.js';
import { kindOf } from '../manifests/kinds.js';
import { renderDriver } from '../manifests/render.js';
import { planStorageDriver } from '../storage-driver-plan.js';
import { isDefaultClass } from './default-class.js';
import { markOwned } from './ownership.js';
import { planSync } from './plan-sync.js';
import { titleOf } from './steps.js';

const owner = { kind: 'StorageDriver', name: 'disk' };
const use = { message: 'the driver is in use by PersistentVolume data' };
const invalid = new ApiError({ code: 422, reason: 'Invalid', message: 'is invalid' });
const immutable = new ApiError({ code: 422, reason: 'Invalid', message: 'field is immutable' });

const maker =
  (apiVersion, kind, defaults = {}) =>
  (name, { metadata = {}, ...body } = {}) => ({
    apiVersion,
    kind,
    metadata: { name, ...metadata },
    ...defaults,
    ...body,
  });
const podsOf = (app) => ({
  spec: { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } } } },
});
const namespace = maker('v1', 'Namespace');
const account = maker('v1', 'ServiceAccount');
const service = maker('v1', 'Service', { spec: { selector: { app: 'ours' } } });
const budget = maker('policy/v1', 'PodDisruptionBudget');
const node = maker('apps/v1', 'DaemonSet', podsOf('ours'));
const controller = maker('apps/v1', 'Deployment', podsOf('ours'));
const storageClass = maker('storage.k8s.io/v1', 'StorageClass', { provisioner: 'a' });
const monitor = maker('monitoring.coreos.com/v1', 'ServiceMonitor');
const defaultClass = (name) =>
  storageClass(name, {
    metadata: { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  });
const finalized = { metadata: { finalizers: ['example.com/keep'] } };

const render = (objects) =>
  renderDriver({
    spec: {},
    namespace: 'n',
    sources: objects.map((object) => ({ name: 'f', content: JSON.stringify(object) })),
  }).map((document) => ({ ...document, kind: kindOf(document) }));

/** `errors` are the server's answers by name. The cluster lacks the optional kinds. */
function plan({ wanted = [], ours = [], theirs = [], errors = {}, state = {}, ...rest }) {
  const documents = render(wanted);
  const owned = render(ours).map(({ kind, object }) => ({
    kind,
    object: markOwned(object, owner),
  }));
  const all = [...owned, ...render(theirs)];
  const observe = (document) => {
    const { object } = all.find((it) => titleOf(it) === titleOf(document)) ?? {};
    const error = errors[document.object.metadata.name];
    if (document.kind.isOptional || (error && !object)) return { error };
    const classes =
      isDefaultClass(document.object) && !object ? all.map((it) => it.object) : undefined;
    const namesake = document.kind.part === 'node' && !object ? rest.namesake : undefined;
    const { resource } = document.kind;
    return { resource, object, error, classes, namesake, isAdoptable: !rest.isHeld };
  };
  const observed = new Map(documents.map((it) => [titleOf(it), observe(it)]));
  const desired = { documents, emptySources: rest.emptySources, adoption: rest.adoption };
  return planSync(desired, { owned, observed }, { owner, ...state }, rest.use);
}

const summary = (steps) =>
  steps
    .map(({ action, object, reason }) =>
      [action, object.metadata.name, reason?.type ?? reason].filter(Boolean).join(' '),
    )
    .join(', ');

const running = [account('sa'), budget('pdb'), node('node'), storageClass('sc')];

it.each([
  [
    'applies each object after what it may refer to',
    { wanted: running.toReversed(), ours: [account('sa')] },
    'update sa, create pdb, create node, create sc',
  ],
  [
    'prunes after the writes, the workloads first, and never a namespace',
    { wanted: [account('new')], ours: [namespace('ns'), ...running] },
    'create new, prune node, prune sc, prune pdb, prune sa',
  ],
  [
    'does not prune what is being deleted',
    { ours: [account('sa', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })] },
    '',
  ],
  [
    "skips a kind that the cluster lacks, and someone else's namespace",
    { wanted: [monitor('m'), namespace('ns')], theirs: [namespace('ns')], state: { adopt: true } },
    'skip ns Shared, skip m KindMissing',
  ],
  [
    "leaves someone else's object alone",
    { wanted: [account('sa'), node('node')], theirs: [account('sa')] },
    'refuse sa NameTaken, create node',
  ],
  [
    'adopts on request',
    { wanted: [account('sa')], theirs: [account('sa')], state: { adopt: true } },
    'adopt sa',
  ],
  [
    'does not adopt what is held',
    { wanted: [account('sa')], theirs: [account('sa')], state: { adopt: true }, isHeld: true },
    'refuse sa NameTaken',
  ],
  [
    'knows its own object by its UID',
    {
      wanted: [node('node')],
      theirs: [node('node', { metadata: { uid: '1' } })],
      state: { knownUids: ['1'] },
    },
    'update node',
  ],
  [
    'tries an update before it re-creates',
    { wanted: [storageClass('sc', { provisioner: 'b' })], ours: [storageClass('sc', finalized)] },
    'update sc',
  ],
  [
    're-creates a class whose change the server calls immutable',
    {
      wanted: [storageClass('sc', { provisioner: 'b' })],
      ours: [storageClass('sc')],
      errors: { sc: immutable },
    },
    'recreate sc',
  ],
  [
    'does not re-create a class that has a finalizer',
    {
      wanted: [storageClass('sc', { provisioner: 'b' })],
      ours: [storageClass('sc', finalized)],
      errors: { sc: immutable },
    },
    'refuse sc HasFinalizer',
  ],
  [
    'never re-creates a workload',
    { wanted: [node('node', podsOf('b'))], ours: [node('node')], errors: { node: immutable } },
    'refuse node Failed',
  ],
  [
    'keeps a workload, its budget and its account while the successor is refused',
    { wanted: [node('new')], ours: running, errors: { new: invalid } },
    'refuse new Failed, hold node AwaitsRefused, prune sc, hold pdb AwaitsRefused, hold sa AwaitsRefused',
  ],
  [
    'keeps the account of a workload that could not be updated',
    {
      wanted: [node('node')],
      ours: [account('sa'), node('node'), controller('old')],
      errors: { node: invalid },
    },
    'refuse node Failed, prune old, hold sa AwaitsRefused',
  ],
  [
    'keeps an account or a class while the successor is refused, also when forced',
    {
      wanted: [account('a'), storageClass('b')],
      ours: [account('sa'), storageClass('sc')],
      errors: { a: invalid, b: invalid },
      state: { isForced: true },
    },
    'refuse a Failed, refuse b Failed, hold sc AwaitsRefused, hold sa AwaitsRefused',
  ],
  [
    'keeps what a driver in use needs',
    { ours: running, use },
    'hold node InUse, prune sc, hold pdb InUse, hold sa InUse',
  ],
  [
    'prunes a driver in use when forced',
    { ours: running, use, state: { isForced: true } },
    'prune node, prune sc, prune pdb, prune sa',
  ],
  [
    'does nothing while an empty source would lose something',
    { wanted: [account('new')], ours: [account('sa')], emptySources: ['a.yaml'] },
    'hold sa EmptySource',
  ],
  [
    'goes on when an empty source loses nothing',
    { wanted: [account('new')], emptySources: ['a.yaml'] },
    'create new',
  ],
  [
    'touches nothing while Unmanaged',
    { wanted: [account('new')], ours: running, state: { managementState: 'Unmanaged' } },
    '',
  ],
  [
    'deletes all once Removed, but for Unmanaged classes',
    {
      wanted: running,
      ours: running,
      state: { managementState: 'Removed', storageClassState: 'Unmanaged' },
    },
    'prune node, prune pdb, prune sa',
  ],
  [
    'repairs a Removed driver that is in use, and deletes none of it',
    {
      wanted: [account('sa'), node('node')],
      ours: [node('node'), storageClass('sc')],
      state: { managementState: 'Removed' },
      use,
    },
    'create sa, update node, hold node InUse, hold sc InUse',
  ],
  [
    'does not install a Removed driver again',
    { wanted: running, ours: [storageClass('sc')], state: { managementState: 'Removed' }, use },
    'hold sc InUse',
  ],
  [
    'deletes only the classes once they are Removed',
    { wanted: running, ours: running, state: { storageClassState: 'Removed' } },
    'update sa, update pdb, update node, prune sc',
  ],
])('%s', (_, given, steps) => {
  expect(summary(plan(given))).toBe(steps);
});

it.each([
  ['the first that asks', { wanted: [defaultClass('a'), defaultClass('b')] }, ['a']],
  [
    'the second if the first is refused',
    { wanted: [defaultClass('a'), defaultClass('b')], errors: { a: invalid } },
    ['b'],
  ],
  ['none if there is one', { wanted: [defaultClass('a')], theirs: [defaultClass('x')] }, []],
  [
    "a renamed default's successor",
    { wanted: [defaultClass('b')], ours: [defaultClass('a')] },
    ['b'],
  ],
  ['no class that exists', { wanted: [defaultClass('a')], ours: [storageClass('a')] }, []],
])('makes the default class %s', (_, given, names) => {
  const defaults = plan(given).filter(({ desired }) => desired && isDefaultClass(desired));
  expect(defaults.map(({ desired }) => desired.metadata.name)).toEqual(names);
});

it("points a Service at an adopted workload's pods, after the adoption", () => {
  const steps = plan({
    wanted: [service('api'), node('node')],
    theirs: [node('node', podsOf('theirs'))],
    state: { adopt: true },
  });
  expect(summary(steps)).toBe('adopt node, create api');
  expect(steps[1].desired.spec.selector).toEqual({ app: 'theirs' });
});

const adoptionOf = (index) =>
  planStorageDriver({ spec: {}, namespace: 'n', sources: [] }, index).adoption;
const lossy = {
  adoption: adoptionOf(undefined),
  wanted: [account('sa'), node('node'), storageClass('sc')],
  theirs: [account('sa', { automountServiceAccountToken: false })],
  state: { adopt: true },
};
const guarded = { ...lossy, adoption: adoptionOf({}) };
const csiDriver = maker('storage.k8s.io/v1', 'CSIDriver');
const namesake = node('node', { metadata: { namespace: 'other' } });
const ALL_WAITS = 'refuse sa WouldLose, skip node AdoptionWaits, skip sc AdoptionWaits';
const GOES_AHEAD = 'adopt sa, create node, create sc';

it.each([
  ['holds everything back for one loss', guarded, ALL_WAITS],
  [
    'takes nothing while a workload cannot be read',
    { ...guarded, theirs: [account('sa')], errors: { node: new Error('timed out') } },
    'skip sa AdoptionWaits, refuse node Failed, skip sc AdoptionWaits',
  ],
  [
    'goes ahead when told to',
    { ...guarded, state: { adopt: true, acceptsLosses: true } },
    GOES_AHEAD,
  ],
  ['goes ahead for manifests that were not imported', lossy, GOES_AHEAD],
  [
    'waits there too when told to',
    { ...lossy, state: { adopt: true, acceptsLosses: false } },
    ALL_WAITS,
  ],
  [
    'holds only that object back once the driver runs',
    { ...guarded, ours: [node('node')] },
    'refuse sa WouldLose, update node, create sc',
  ],
  [
    'starts no second copy of a driver that is registered',
    {
      wanted: [csiDriver('disk'), node('node')],
      theirs: [csiDriver('disk')],
      state: { adopt: true },
      namesake,
    },
    'skip disk AdoptionWaits, refuse node RunsElsewhere',
  ],
  [
    "does not mind another driver's workload of the same name",
    { wanted: [csiDriver('disk'), node('node')], namesake },
    'create disk, create node',
  ],
])('an adoption %s', (_, input, expected) => {
  expect(summary(plan(input))).toBe(expected);
});
