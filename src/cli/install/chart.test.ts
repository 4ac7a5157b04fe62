import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { CHART, idOf, objectsIn, requireHelm, runHelm } from '../../../test/support/chart.js';
import { KUBERNETES_VERSIONS, minorOf } from '../../testing/programs/versions.js';
import { installCommand } from '../install.js';

const KEEP = 'helm.sh/resource-policy';
const image = { repository: 'registry.test:5000/stowage', tag: '1.10' };
const digest = `sha256:${'a'.repeat(64)}`;

async function fromCommand(args, notes = []) {
  let text = '';
  const write = vi.spyOn(process.stdout, 'write').mockImplementation((chunk) => !!(text += chunk));
  const note = vi.spyOn(process.stderr, 'write').mockImplementation((it) => !!notes.push(it));
  onTestFinished(() => [write, note].forEach((spy) => spy.mockRestore()));
  await installCommand()
    .exitOverride()
    .configureOutput({ writeErr: () => undefined })
    .parseAsync([`--image=${image.repository}:${image.tag}`, ...args], { from: 'user' });
  write.mockRestore();
  note.mockRestore();
  return objectsIn(text);
}

const template = (values, namespace = 'stowage') =>
  runHelm(['template', 'stowage', CHART, '-n', namespace], { values: { image, ...values } });

async function fromChart(values, namespace = 'stowage') {
  const { code, stdout, stderr } = await template(values, namespace);
  expect(code, stderr).toBe(0);
  return objectsIn(stdout);
}

const sorted = (objects) => objects.toSorted((a, b) => idOf(a).localeCompare(idOf(b)));

function withoutKeep({ metadata: { annotations = {}, ...metadata }, ...object }) {
  const { [KEEP]: policy, ...others } = annotations;
  const rest = Object.keys(others).length > 0 ? { annotations: others } : {};
  return { ...object, metadata: { ...metadata, ...rest } };
}

describe('the chart', () => {
  beforeEach(requireHelm);
  const awkward = [
    '--prometheus-url=http://p',
    '--prometheus-selector={cluster="a",job=~"^kubelet$"}',
    '--prometheus-headers-file=/etc/prometheus/headers',
    '--prometheus-ca',
    '$(A) $$ $b "\n---\n{{ x }}: #$',
  ];

  test.for([
    { name: 'the defaults', values: {}, args: [] },
    {
      name: 'a Prometheus for headroom, beside another source',
      values: { extraArgs: ['--prometheus-url=http://p', '--prometheus-token-file=/etc/token'] },
      args: ['--', '--prometheus-url=http://p', '--prometheus-token-file=/etc/token'],
    },
    {
      name: 'every controller, in a namespace that looks like a number',
      namespace: '123',
      values: { controllers: ['growth', 'drivers', 'ebs', 'ceph'], usageSource: 'proxy' },
      args: ['--controllers=growth,drivers,ebs,ceph', '--usage-source=proxy'],
    },
    {
      name: 'Ceph elsewhere, with a prefix',
      values: {
        controllers: ['ceph'],
        ceph: { namespace: 'no', accountPrefix: 'a-', crds: false },
      },
      args: [
        '--controllers=ceph',
        '--ceph-namespace=no',
        '--ceph-account-prefix=a-',
        '--no-ceph-crds',
      ],
    },
    {
      name: 'an empty prefix, and others’ accounts',
      values: { controllers: ['ceph'], ceph: { accountPrefix: '', accounts: false } },
      args: ['--controllers=ceph', '--ceph-account-prefix=', '--no-ceph-accounts'],
    },
    {
      name: 'owners, built in and not',
      values: { owners: ['strimzi', 'prometheus', 'dbs.db.example.com', 'strimzi', 'mariadb'] },
      args: ['--owners=strimzi,prometheus,dbs.db.example.com, strimzi,mariadb'],
    },
    {
      name: 'an owner that is never written',
      values: { owners: ['rabbitmq'] },
      args: ['--owners=rabbitmq'],
    },
    { name: 'the agent', values: { usageSource: 'agent' }, args: ['--usage-source=agent'] },
    {
      name: 'the agent, with the reused values of an older release',
      values: {
        usageSource: 'agent',
        admissionPolicies: null,
        wakeKubelet: null,
        agent: null,
        owners: null,
      },
      args: ['--usage-source=agent'],
    },
    {
      name: 'the agent in an existing namespace, without policies',
      values: {
        usageSource: 'agent',
        admissionPolicies: false,
        agent: { namespace: '123', kubeletDir: '/var/lib/k0s/kubelet' },
      },
      args: [
        '--usage-source=agent',
        '--no-admission-policies',
        '--agent-namespace=123',
        '--kubelet-dir=/var/lib/k0s/kubelet',
      ],
    },
    {
      name: 'the agent without waking, beside another namespace',
      namespace: 'monitoring',
      values: { usageSource: 'agent', wakeKubelet: false },
      args: ['--usage-source=agent', '--no-wake-kubelet'],
    },
    {
      name: 'waking without growth',
      namespace: '123',
      values: { controllers: ['ebs'], wakeKubelet: true },
      args: ['--controllers=ebs', '--wake-kubelet'],
    },
    {
      name: 'waking without its policy',
      values: { wakeKubelet: true, admissionPolicies: false },
      args: ['--wake-kubelet', '--no-admission-policies'],
    },
    {
      name: 'moves, with the reused values of an older release',
      namespace: '123',
      values: { controllers: ['moves', 'growth'], moves: null, admissionPolicies: null },
      args: ['--controllers=moves,growth'],
    },
    {
      name: 'moves with an image of their own, and waking',
      values: { controllers: ['growth', 'moves'], moves: { image: 'm:1' }, wakeKubelet: true },
      args: ['--controllers=growth,moves', '--mover-image=m:1', '--wake-kubelet'],
    },
    {
      name: 'awkward arguments',
      values: { usageSource: 'prometheus', extraArgs: awkward },
      args: ['--usage-source=prometheus', '--', ...awkward],
    },
  ])('agrees with the command on $name', async ({ values, args, namespace = 'stowage' }) => {
    const chart = await fromChart(values, namespace);
    const printed = await fromCommand(['-n', namespace, ...args]);
    const removable = await fromCommand(['-n', namespace, '--removable', ...args]);
    expect(sorted(chart.map(withoutKeep))).toEqual(
      sorted(printed.filter((object) => idOf(object) !== `Namespace//${namespace}`)),
    );
    const deletedByHelm = chart.filter(({ metadata }) => metadata.annotations?.[KEEP] !== 'keep');
    expect(sorted(deletedByHelm)).toEqual(sorted(removable));
  });

  test.for([
    ['v1.28.15', 1],
    [`v${minorOf(KUBERNETES_VERSIONS[0])}.0-eks-a1b2c3d`, 0],
    ['v1.35.1+k3s1', 0],
  ])('on Kubernetes %s makes Helm exit with %i', async ([version, expected]) => {
    const args = ['template', 'stowage', CHART, `--kube-version=${version}`];
    const { code, stderr } = await runHelm(args, { values: { image } });
    expect([code, stderr.includes('kubeVersion')]).toEqual([expected, expected === 1]);
  });

  test.for([{ usageSource: 'agent' }, { wakeKubelet: true }])(
    'on Kubernetes 1.29 refuses %j, unless the user does without policies',
    async (values) => {
      const args = ['template', 'stowage', CHART, '--kube-version=v1.29.9-eks-a1b2c3d'];
      const refused = await runHelm(args, { values: { image, ...values } });
      expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('1.30')]);
      const knowing = { image, ...values, admissionPolicies: false };
      const { code, stdout } = await runHelm(args, { values: knowing });
      expect([code, stdout.includes('stowage-wake-pods')]).toEqual([0, 'wakeKubelet' in values]);
    },
  );

  test('on Kubernetes 1.29 refuses moves', async () => {
    const args = ['template', 'stowage', CHART, '--kube-version=v1.29.9'];
    const { code, stderr } = await runHelm(args, { values: { image, controllers: ['moves'] } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('need Kubernetes 1.30')]);
  });

  test('passes the pod’s settings on as they are', async () => {
    const pod = {
      imagePullSecrets: [{ name: '123' }],
      volumes: [{ name: 'ca', configMap: { name: 'on' } }],
      nodeSelector: { pool: 'true' },
      tolerations: [{ key: 'a', operator: 'Exists' }],
      priorityClassName: 'null',
    };
    const container = {
      volumeMounts: [{ name: 'ca', mountPath: '/ca' }],
      resources: { limits: { memory: '1Gi' } },
    };
    const variable = { name: 'A', value: 'a: b\n---\n{{ c }}' };
    const objects = await fromChart({
      ...pod,
      ...container,
      image: { ...image, digest },
      replicas: 3,
      env: [variable],
      podLabels: { 'app.kubernetes.io/name': 'other', team: '1' },
    });
    const { spec } = objects.find(({ kind }) => kind === 'Deployment');
    expect(spec).toMatchObject({ replicas: 3, template: { spec: pod } });
    expect(spec.template.metadata.labels).toEqual({ ...spec.selector.matchLabels, team: '1' });
    expect(spec.template.spec.containers).toMatchObject([
      { ...container, image: `${image.repository}@${digest}`, env: [{}, variable] },
    ]);
  });

  test.for([
    [{ image: {} }, /image.repository is required.*--set image.repository=/],
    [{ image: { repository: 'stowage:1' } }, /give that as image.tag/],
    [{ image: { ...image, tag: 1.1 } }, /image.tag/],
    [{ controllers: ['grow'] }, /controllers.*growth/s],
    [{ owners: ['kafka'] }, /there is no owner "kafka"; give PLURAL.GROUP.*strimzi/],
    [{ owners: ['*.example.com'] }, /there is no owner/],
    [{ owners: ['strimzi'], controllers: ['ebs'] }, /add it to controllers/],
    [{ controllers: ['moves'], admissionPolicies: false }, /set admissionPolicies=true/],
    [{ controllers: ['moves'], image: { ...image, digest } }, /set moves.image/],
    [{ moves: { image: 'm:1' } }, /add it to controllers/],
    [{ controllers: ['moves'], moves: { image: 'a b' } }, /moves.image/],
    [{ controllers: [] }, /controllers/],
    [{ controlers: ['ebs'] }, /controlers/],
    [{ ceph: { crd: false } }, /crd/],
    [{ ceph: { accountPrefix: 'a"' } }, /accountPrefix/],
    [{ usageSource: 'prometheus' }, /add --prometheus-url/],
    [{ usageSource: 'agent', controllers: ['ebs'] }, /add it to controllers/],
    [{ extraArgs: ['--wake-kubelet'] }, /choose waking when you install/],
    [{ extraArgs: ['--controllers=ebs'] }, /extraArgs has --controllers/],
  ])('refuses %j', async ([values, message]) => {
    const { code, stdout, stderr } = await template(values);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toMatch(message);
  });
});

test.for([
  [['--controllers='], /name at least one/],
  [['--controllers', 'growth', 'ebs'], /with commas/],
  [['--ceph-namespace=ceph'], /add it to --controllers/],
  [['--controllers=ceph', '--ceph-account-prefix=A_'], /lower-case/],
  [['--usage-source=agent', '--controllers=ebs'], /add it to --controllers/],
  [['--usage-source=agent', '-n', 'a'.repeat(50)], /give --agent-namespace/],
  [['--owners=strimzy'], /there is no owner "strimzy"; did you mean "strimzi"/],
  [['--owners=secrets'], /give PLURAL.GROUP.*cloudnative-pg, strimzi/],
  [['--owners=*.example.com'], /there is no owner/],
  [['--owners=strimzi', '--controllers=ebs'], /add it to --controllers/],
  [['--controllers=moves', '--no-admission-policies'], /need Kubernetes 1.30/],
  [['--controllers=moves', `--image=stowage:1@${digest}`], /give --mover-image/],
  [['--controllers=moves', '--', '--mover-image=m'], /choose the mover’s image when you install/],
  [['--mover-image=m'], /add it to --controllers/],
  [['--kubelet-dir=/k'], /give --usage-source agent/],
  [['--', '--wake-kubelet'], /choose waking when you install/],
  [['--usage-source=prometheus'], /give --prometheus-url/],
  [
    ['--usage-source=prometheus', '--', '--prometheus-url=http://p', '--prometheus-selector=prod'],
    /not a list of label matchers/,
  ],
  [['--', '--kubelet-insecure-tsl'], /unknown option.*--kubelet-insecure-tls/],
  [['--', '--usage-source', 'proxy'], /choose the source when you install/],
  [['--usage-source=proxy', '--', '--kubelet-insecure-tls'], /no effect on the source proxy/],
])('the command refuses %j', ([args, message]) =>
  expect(fromCommand(args)).rejects.toThrow(message),
);

test.for([
  ['stowage', 'stowage-mover'],
  ['stowage:1', 'stowage-mover:1'],
  ['registry.test:5000/team/stowage', 'registry.test:5000/team/stowage-mover'],
  ['registry.test:5000/stowage:1.10', 'registry.test:5000/stowage-mover:1.10'],
])('beside the image %s, the mover’s is %s', async ([operator, mover]) => {
  const objects = await fromCommand(['--controllers=moves', `--image=${operator}`]);
  const [{ args }] = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec
    .containers;
  expect(args).toContain(`--mover-image=${mover}`);
});

test('an installation without moves has nothing of theirs', async () => {
  const objects = await fromCommand(['--controllers=growth,drivers,ebs,ceph', '--wake-kubelet']);
  expect(objects.map(idOf).filter((id) => /move|kube-public/.test(id))).toEqual([]);
  expect(JSON.stringify(objects)).not.toMatch(/volumemoves|mover-image/);
});

test('the default installation has no right to pods or reports', async () => {
  const notes = [];
  const resources = (await fromCommand([], notes))
    .flatMap(({ rules = [] }) => rules)
    .flatMap((rule) => rule.resources);
  expect(resources).toContain('persistentvolumeclaims');
  expect(resources.filter((name) => /^(pods|usagereports)/.test(name))).toEqual([]);
  expect(notes).toEqual([]);
});

test.for([
  [[], []],
  [['--owners=prometheus'], []],
  [['--owners=strimzi,dbs.example.com'], ['kafkanodepools get,patch', 'dbs get,patch']],
])('with %j, the rights to write other projects’ kinds are %j', async ([args, expected]) => {
  const written = (await fromCommand(args))
    .flatMap(({ rules = [] }) => rules)
    .filter(({ apiGroups }) => !['', 'stowage.dev', 'coordination.k8s.io'].includes(apiGroups[0]))
    .filter(({ verbs }) => verbs.some((verb) => !['get', 'list', 'watch'].includes(verb)));
  expect(written.map(({ resources, verbs }) => `${resources} ${verbs}`)).toEqual(expected);
});

test.for(['stowage-wake-pods', 'stowage-agent'])(
  'the right %s comes after its policy, and goes before it',
  async (name) => {
    const kinds = async (...args) =>
      (await fromCommand(['--usage-source=agent', ...args]))
        .filter(({ kind, metadata }) => metadata.name === name && /Binding/.test(kind))
        .map(({ kind }) => kind);
    const order = ['ValidatingAdmissionPolicyBinding', 'ClusterRoleBinding'];
    expect(await kinds()).toEqual(order);
    expect(await kinds('--removable')).toEqual(order.toReversed());
  },
);

test.for([
  [['--controllers=moves'], /need Kubernetes 1.30/],
  [['--wake-kubelet'], /need Kubernetes 1.30/],
  [['--wake-kubelet', '--no-admission-policies'], /can change any pod/],
  [['--usage-source=agent', '--no-admission-policies'], /any node’s usage report/],
])('the command says what %j risks', async ([args, message]) => {
  const notes = [];
  await fromCommand(args, notes);
  expect(notes).toEqual([expect.stringMatching(message)]);
});
