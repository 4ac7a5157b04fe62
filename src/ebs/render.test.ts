import { expect, it } from 'vitest';
import { containerOf, KEY, pluginVariables, ROLE } from '../../test/support/ebs.js';
import { parseGoFlags } from '../cli/go-flags.js';
import { resizerFlags } from '../cli/resizer/flags.js';
import { finishDocument } from '../drivers/family/documents.js';
import { defaultImages } from './images.js';
import { planEbsDriver } from './plan.js';
import { renderEbsDriver } from './render.js';

function render(spec = {}, facts = {}) {
  const objects = renderEbsDriver({ spec, ...facts }).map(({ object }) => object);
  const all = (kind) => objects.filter((object) => object.kind === kind);
  const [controller, node] = [all('Deployment')[0], all('DaemonSet')[0]];
  const containers = [controller, node].flatMap(({ spec }) => spec.template.spec.containers);
  return { objects, all, controller, node, containers };
}

it('gives the same bytes whatever the order of the tags, or was done to an earlier result', () => {
  const first = render({ extraTags: { a: '1', b: '2' } });
  const bytes = JSON.stringify(first.objects);
  first.node.spec.template.spec.nodeSelector.changed = 'yes';
  expect(JSON.stringify(render({ extraTags: { b: '2', a: '1' } }).objects)).toBe(bytes);
});

it('leaves unset what the spec does not set', () => {
  const { controller, all } = render({ extraTags: {}, credentials: {} });
  expect(Object.keys(pluginVariables(controller))).toEqual(['CSI_NODE_NAME']);
  expect(containerOf(controller, 'ebs-plugin').args.join(' ')).not.toContain('tag');
  expect(all('StorageClass').map(({ parameters }) => parameters)).toEqual([
    { type: 'gp3', encrypted: 'true' },
    { type: 'gp2', encrypted: 'true' },
  ]);
});

it.each([
  [undefined, 0, 2],
  [undefined, 1, 1],
  [undefined, 5, 2],
  [3, 1, 3],
])('with replicas %s on %i nodes runs %i', (replicas, nodeCount, expected) => {
  expect(render({ replicas }, { nodeCount }).controller.spec.replicas).toBe(expected);
});

it('passes the AWS settings on, as text', () => {
  const { controller, node, all } = render({
    region: 'eu-west-1',
    ec2Endpoint: 'https://ec2.example.com/$(A)',
    clusterId: 'prod',
    extraTags: { price: '$$5', note: '$(AWS_SECRET_ACCESS_KEY) ${NAMESPACE}' },
    credentials: { secret: 'aws' },
    kmsKeyArn: KEY,
  });
  expect(pluginVariables(controller)).toMatchObject({
    AWS_REGION: 'eu-west-1',
    AWS_EC2_ENDPOINT: 'https://ec2.example.com/$$(A)',
    AWS_ACCESS_KEY_ID: { secretKeyRef: { name: 'aws', key: 'key_id' } },
    AWS_SECRET_ACCESS_KEY: { secretKeyRef: { name: 'aws', key: 'access_key' } },
  });
  expect(containerOf(controller, 'ebs-plugin').args).toEqual(
    expect.arrayContaining([
      '--k8s-tag-cluster-id=prod',
      '--extra-tags=note=$$(AWS_SECRET_ACCESS_KEY) ${NAMESPACE},price=$$$5',
    ]),
  );
  expect(Object.keys(pluginVariables(node))).toEqual(['CSI_NODE_NAME', 'AWS_REGION']);
  expect(all('StorageClass').map(({ parameters }) => parameters.kmsKeyId)).toEqual([KEY, KEY]);
});

it('gives a role to the controller alone, whose pods it rolls', () => {
  const { all, controller, node } = render({ credentials: { roleArn: ROLE } });
  expect(
    all('ServiceAccount').map(({ metadata }) => [metadata.name, metadata.annotations]),
  ).toEqual([
    ['ebs-csi-controller-sa', { 'eks.amazonaws.com/role-arn': ROLE }],
    ['ebs-csi-node-sa', undefined],
  ]);
  expect(controller.spec.template).not.toEqual(render().controller.spec.template);
  expect(node).toEqual(render().node);
});

it('leaves no trace of the default namespace or kubelet folder when they are set', () => {
  const { objects, node } = render({ namespace: 'ebs', kubeletDir: '/data/kubelet/' });
  expect(JSON.stringify(objects)).not.toMatch(/kube-system|\/var\/lib\/kubelet|kubelet\/\//);
  expect(containerOf(node, 'node-driver-registrar').args).toContain(
    '--kubelet-registration-path=/data/kubelet/plugins/ebs.csi.aws.com/csi.sock',
  );
});

it('sets the image and the verbosity of every container', () => {
  const images = Object.fromEntries(Object.keys(defaultImages).map((name) => [name, `${name}:1`]));
  const { containers } = render(
    {
      images,
      logLevel: 'Trace',
      controller: { volumeModificationFeature: { enabled: true, image: 'volumemodifier:1' } },
    },
    { hasSnapshots: true },
  );
  expect(new Set(containers.map(({ name }) => name))).toEqual(
    new Set([...Object.keys(images), 'volumemodifier']),
  );
  for (const { name, image, args } of containers) {
    expect([image, args.at(-1)]).toEqual([`${name}:1`, '--v=6']);
  }
});

const DIRECT = '169.254.0.0/16,fd00:ec2::/32,$(KUBERNETES_SERVICE_HOST)';
const httpProxy = 'http://proxy.example.com';
it.each([
  [{}, undefined],
  [{ httpProxy }, DIRECT],
  [{ httpsProxy: httpProxy, noProxy: '.corp' }, `.corp,${DIRECT}`],
  [{ httpProxy, noProxy: '$(HOME)' }, `$$(HOME),${DIRECT}`],
])('keeps instance metadata and the API server off the proxy %j', (proxy, expected) => {
  const spec = { proxy };
  const inputs = { plan: planEbsDriver({ spec }), spec, namespace: 'kube-system' };
  const documents = inputs.plan.documents.map((it) => finishDocument(it, inputs));
  const controller = documents.find(({ object }) => object.kind === 'Deployment').object;
  expect(pluginVariables(controller).NO_PROXY).toBe(expected);
});

it('has nothing for snapshots where their kinds are missing', () => {
  expect(JSON.stringify(render().objects)).not.toMatch(/snapshot/i);
});

it('gives the resizer arguments that stowage-resizer takes', () => {
  const { controller } = render({ resizer: 'Stowage', images: { 'csi-resizer': 'stowage:1' } });
  const { image, args } = containerOf(controller, 'csi-resizer');
  const { values } = parseGoFlags(resizerFlags, args);
  expect(image).toBe('stowage:1');
  expect(values).toMatchObject({
    timeout: 60_000,
    workers: 100,
    'leader-election': true,
    'extra-modify-metadata': true,
    'handle-volume-inuse-error': false,
  });
  expect(containerOf(controller, 'ebs-plugin').args).toContain(
    `--endpoint=unix://${values['csi-address']}`,
  );
});

it('lets the provisioner and the resizer fall back to the VolumeAttributesClass of EKS 1.31 to 1.33', () => {
  const isSet = ({ name, value }) => name === 'ENABLE_VAC_FALLBACK' && value === 'true';
  const names = render().containers.flatMap(({ name, env = [] }) => (env.some(isSet) ? name : []));
  expect(names).toEqual(['csi-provisioner', 'csi-resizer']);
});

it.each(['controller', 'node'])('changes only the pods of spec.%s', (part) => {
  const other = part === 'node' ? 'controller' : 'node';
  const pod = {
    priorityClassName: 'infra',
    hostNetwork: true,
    initContainers: [{ name: 'wait', image: 'wait:1' }],
  };
  const resources = { limits: { memory: '1Gi' } };
  const toleration = { key: 'dedicated', operator: 'Exists' };
  const podAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [] };
  const rendered = render({
    [part]: {
      ...pod,
      resources,
      tolerations: [toleration],
      nodeSelector: { pool: 'a' },
      affinity: { podAffinity },
      topologySpreadConstraints: [{ topologyKey: 'zone' }],
      podLabels: { team: 'a' },
      podAnnotations: { note: 'b' },
      env: [{ name: 'A', value: '$(CSI_NODE_NAME)' }],
      additionalArgs: ['--v', '5'],
      sidecars: { 'liveness-probe': { omitArgs: ['--v'], additionalArgs: ['--health-port=1'] } },
    },
  });
  const app = `ebs-csi-${part}`;
  expect(rendered[part].spec.template).toMatchObject({
    metadata: { labels: { app, team: 'a' }, annotations: { note: 'b' } },
    spec: {
      ...pod,
      tolerations: expect.arrayContaining([toleration]),
      nodeSelector: { 'kubernetes.io/os': 'linux', pool: 'a' },
      affinity: { podAffinity, nodeAffinity: expect.anything() },
      topologySpreadConstraints: [{ labelSelector: { matchLabels: { app } } }],
    },
  });
  const [plugin, probe] = ['ebs-plugin', 'liveness-probe'].map((it) =>
    containerOf(rendered[part], it),
  );
  expect(plugin.resources).toEqual(resources);
  expect(plugin.args.join(' ').match(/--v.*/)[0]).toBe('--v 5');
  expect(pluginVariables(rendered[part]).A).toBe('$(CSI_NODE_NAME)');
  expect([probe.args.at(-1), probe.args.includes('--v=2'), probe.resources.limits]).toEqual([
    '--health-port=1',
    false,
    undefined,
  ]);
  expect(rendered[other]).toEqual(render()[other]);
});

it('tolerates the taint that the node plugin lifts itself, whatever else is listed', () => {
  const { tolerations } = render({ node: { tolerations: [] } }).node.spec.template.spec;
  expect(tolerations).toContainEqual({
    key: 'ebs.csi.aws.com/agent-not-ready',
    operator: 'Exists',
  });
  expect(tolerations).not.toContainEqual({ operator: 'Exists' });
});

it('passes on the pull secrets, the attach limit and the file system', () => {
  const { controller, node } = render({
    imagePullSecrets: ['login'],
    controller: { defaultFsType: 'xfs' },
    node: { volumeAttachLimit: 0 },
  });
  for (const { spec } of [controller, node])
    expect(spec.template.spec.imagePullSecrets).toEqual([{ name: 'login' }]);
  expect(containerOf(controller, 'csi-provisioner').args).toContain('--default-fstype=xfs');
  expect(containerOf(node, 'ebs-plugin').args).toContain('--volume-attach-limit=0');
});

it('gives each metrics port a Service, and a monitor if asked', () => {
  const { all, containers } = render({
    controller: { enableMetrics: true },
    node: { enableMetrics: true, serviceMonitor: { labels: { release: 'prometheus' } } },
  });
  const served = containers.flatMap(({ ports = [], args }) =>
    ports
      .filter(
        ({ name, containerPort }) =>
          name.startsWith('metrics') && args.join().includes(`:${containerPort}`),
      )
      .map(({ containerPort }) => containerPort),
  );
  expect(served).toEqual([3301, 3302, 3303, 3304, 3305, 3302]);
  expect(all('Service').map(({ spec }) => spec.ports[0].targetPort)).toEqual(served);
  expect(all('ServiceMonitor')).toMatchObject([
    { metadata: { name: 'ebs-csi-node', labels: { release: 'prometheus' } } },
  ]);
});

it('lets a field win over a variable, and reports the variable as ignored', () => {
  const spec = { region: 'eu-west-1', controller: { env: [{ name: 'AWS_REGION', value: 'old' }] } };
  expect(pluginVariables(render(spec).controller).AWS_REGION).toBe('eu-west-1');
  expect(planEbsDriver({ spec }).ignored).toEqual(['controller.env.AWS_REGION']);
});

it.each([
  [
    'ebs-external-resizer-role',
    'pods',
    {
      controller: {
        sidecars: { 'csi-resizer': { additionalArgs: ['--handle-volume-inuse-error'] } },
      },
    },
    [false, true],
  ],
  [
    'ebs-csi-node-role',
    'patch',
    { node: { env: [{ name: 'DISABLE_TAINT_WATCHER', value: 'true' }] } },
    [true, false],
  ],
])('makes %s mention %s only where it is needed', (role, word, spec, expected) => {
  const mentions = (it) =>
    JSON.stringify(render(it).objects.find(({ metadata }) => metadata.name === role)).includes(
      word,
    );
  expect([{}, spec].map(mentions)).toEqual(expected);
});
