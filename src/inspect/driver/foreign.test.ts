import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { snapshotOf } from '../../../test/support/diagnosis.js';
import { sharedManifests } from '../../../test/support/drivers.js';
import { csiDriversIn } from './census.js';
import { foreignExplanationOf } from './explain-foreign.js';
import { foreignDriversIn, foreignViewOf } from './foreign.js';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const ago = (minutes) => new Date(NOW - minutes * 60_000).toISOString();

function clusterOf(objects) {
  const ofKind = (kind) => objects.filter((it) => it?.kind === kind);
  const kinds = { daemonSets: 'DaemonSet', deployments: 'Deployment', statefulSets: 'StatefulSet' };
  const lists = Object.entries({ ...kinds, csiDrivers: 'CSIDriver' });
  return snapshotOf(Object.fromEntries(lists.map(([key, kind]) => [key, ofKind(kind)])), NOW);
}

const partsIn = (objects) =>
  Object.fromEntries(
    [...csiDriversIn(clusterOf(objects))].map(([name, plugins]) => [
      name,
      plugins
        .map(({ workload, isNode, isController }) =>
          [workload.metadata.name, isNode && 'node', isController && 'controller']
            .filter(Boolean)
            .join(' '),
        )
        .sort(),
    ]),
  );

test('the workloads of five published drivers are told apart in one namespace', (context) => {
  const objects = ['ebs-chart', 'hostpath', 'openebs-lvm', 'smb', 'topolvm']
    .flatMap((name) => sharedManifests(name, context))
    .flatMap(({ content }) => parseAllDocuments(content.toString()).map((it) => it.toJS()))
    .map(
      (it) =>
        it && {
          ...it,
          metadata: { ...it.metadata, namespace: it.kind === 'CSIDriver' ? undefined : 'csi' },
        },
    );
  const autoMode = { kind: 'CSIDriver', metadata: { name: 'ebs.csi.eks.amazonaws.com' } };
  expect(partsIn([...objects, autoMode])).toEqual({
    'ebs.csi.aws.com': ['ebs-csi-controller controller', 'ebs-csi-node node'],
    'ebs.csi.eks.amazonaws.com': [],
    'hostpath.csi.k8s.io': ['csi-hostpathplugin node controller'],
    'local.csi.openebs.io': ['lvm-lvm-localpv-controller controller', 'lvm-lvm-localpv-node node'],
    'smb.csi.k8s.io': ['smb-csi-driver-controller controller', 'smb-csi-driver-node node'],
    'topolvm.io': ['topolvm-controller controller', 'topolvm-node node'],
  });
});

test('Ceph’s drivers are told apart, although they share an image', () => {
  const lines = readFileSync('test/fixtures/ceph-v1.0.4/rook-ceph.jsonl', 'utf8')
    .trim()
    .split('\n');
  const parts = Object.entries(partsIn(lines.map((line) => JSON.parse(line))));
  expect(parts.length).toBeGreaterThan(1);
  for (const [name, found] of parts) {
    expect(found).toEqual([`${name}-ctrlplugin controller`, `${name}-nodeplugin node`]);
  }
});

describe('a driver that someone else installed', () => {
  const name = 'disk.csi.example.com';
  const workload = (part, spec, containers, status) => ({
    metadata: {
      namespace: 'csi',
      name: part,
      creationTimestamp: ago(600),
      labels: { 'helm.sh/chart': 'disk-1.2.0' },
      annotations: { 'meta.helm.sh/release-name': 'disks' },
    },
    spec: { selector: { matchLabels: { app: part } }, template: { spec: { containers } }, ...spec },
    status,
  });
  const registrar = {
    name: 'registrar',
    args: [`--kubelet-registration-path=/k/plugins/${name}/s`],
  };
  function nodePlugin(available = 1) {
    const counts = {
      desiredNumberScheduled: 1,
      updatedNumberScheduled: 1,
      numberAvailable: available,
    };
    const made = workload('node', {}, [registrar, { name: 'plugin', image: 'disk:v1' }], counts);
    made.spec.template.spec['volumes'] = [{ name: 'dev', hostPath: { path: '/dev' } }];
    return made;
  }
  const controller = (availableReplicas, replicas = 2, since = 600) =>
    workload('controller', { replicas }, [{ name: 'csi-provisioner' }], {
      availableReplicas,
      updatedReplicas: replicas,
      conditions: [{ type: 'Available', lastTransitionTime: ago(since) }],
    });
  const node = (nodeName, age = 600, taints = []) => ({
    metadata: { name: nodeName },
    spec: { taints },
    status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: ago(age) }] },
  });
  const trouble = (isLasting) => [{ message: 'Pod p crashes', kubectl: ['logs', 'p'], isLasting }];
  const lease = {
    metadata: { namespace: 'csi', name: 'external-attacher-leader-disk-csi-example-com' },
  };
  const outside = { daemonSets: [], deployments: [] };
  const driversIn = (objects, own = []) => {
    const usual = {
      csiNodes: [{ metadata: { name: 'n1' }, spec: { drivers: [{ name }] } }],
      nodes: [node('n1')],
      daemonSets: [nodePlugin()],
      deployments: [controller(2)],
    };
    return foreignDriversIn(snapshotOf({ ...usual, ...objects }, NOW).seen, own, NOW);
  };

  // prettier-ignore
  test.each([
    ['Available Healthy', 'the release csi/disks of the chart disk-1.2.0', {}, []],
    ['Available Healthy', 'Nobody renews the Lease csi/external-attacher', { leases: [lease] }, []],
    ['Available Healthy', 'may run outside', { deployments: [] }, []],
    ['Available Healthy', 'registered on 1 node', outside, []],
    ['Unknown NoWorkloads', '', { ...outside, csiNodes: [], classes: [{ metadata: { name: 'c' }, provisioner: name }] }, []],
    ['Unknown Unreadable', '', { daemonSets: null, deployments: null }, []],
    ['Available Healthy', 'not registered on n2', { nodes: [node('n2', 1)] }, []],
    ['Available Healthy', 'n2: the DaemonSet csi/node does not tolerate', { nodes: [node('n2', 600, [{ key: 'gpu', effect: 'NoSchedule' }])] }, []],
    ['Degraded NotRegistered!', 'spec.nodeName=n2', { nodes: [node('n2')] }, []],
    ['Available Healthy', 'Pod p crashes', { deployments: [controller(1)] }, trouble(false)],
    ['Degraded PodsNotStarting!', 'kubectl logs p', { deployments: [controller(1)] }, trouble(true)],
    ['Progressing RollingOut', '', { deployments: [controller(0, 2, 1)] }, []],
    ['Unavailable Unavailable!', 'describe deployment/controller', { deployments: [controller(0)] }, []],
    ['Unavailable Unavailable!', 'describe daemonset/node', { daemonSets: [nodePlugin(0)] }, []],
    ['Unavailable ScaledToZero!', 'kubectl scale', { deployments: [controller(0, 0)] }, []],
  ])('is %s: %s (%#)', (verdict, words, objects, troubles) => {
    const [driver] = driversIn(objects);
    const { health, reason, needsAction } = foreignViewOf(driver, troubles);
    expect(`${health} ${reason}${needsAction ? '!' : ''}`).toBe(verdict);
    const explanation = foreignExplanationOf(driver, troubles);
    expect(explanation).toMatchObject({ reason, needsAction });
    expect(JSON.stringify(explanation)).toContain(words);
  });

  test('is not one that a driver resource describes, nor a provisioner without CSI', () => {
    const classes = ['rancher.io/local-path', 'nfs-client'].map((provisioner) => ({
      metadata: { name: provisioner },
      provisioner,
    }));
    const own = { explainer: {}, object: { metadata: { name } }, status: {}, workloads: [] };
    expect(driversIn({ classes }, [own])).toEqual([]);
  });
});
