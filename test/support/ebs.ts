export const ROLE = 'arn:aws:iam::111122223333:role/ebs-csi';
export const KEY = 'arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab';

/** Specs that both the API server and the offline check accept. */
export const goodSpecs = [
  {},
  ...[
    ['aws-cn', 'cn-north-1'],
    ['aws-us-gov', 'us-gov-west-1'],
    ['aws-iso-b', 'us-isob-east-1'],
    ['aws-eusc', 'eusc-de-east-1'],
  ].map(([partition, region]) => ({
    region,
    credentials: { roleArn: `arn:${partition}:iam::111122223333:role/a/path/ebs+csi@x` },
    kmsKeyArn: `arn:${partition}:kms:${region}:111122223333:alias/aws/ebs`,
  })),
  { kmsKeyArn: KEY, credentials: { secret: 'aws-secret' }, clusterId: 'prod_1' },
  { extraTags: { 'cost center': 'a=b', empty: '', équipe: '{{ .PVCName }}' } },
  { resizer: 'Stowage', images: { 'csi-resizer': 'example.com/stowage:1' } },
  {
    imagePullSecrets: ['login'],
    controller: {
      tolerations: [{ key: 'a', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }],
      resources: { requests: { cpu: 1, memory: '1Gi' } },
      affinity: { podAntiAffinity: {} },
      sidecars: {
        'csi-attacher': { env: [{ name: 'A', valueFrom: { secretKeyRef: { key: 'a' } } }] },
      },
      podDisruptionBudget: { minAvailable: '50%' },
    },
    node: { volumeAttachLimit: 20, serviceMonitor: {}, podLabels: { team: 'a' } },
  },
  { kubeletDir: '/var/snap/.micro k8s/kubelet/', ec2Endpoint: 'https://ec2.example.com:8443' },
];

/** Specs that both refuse, each with what the error must name. */
export const badSpecs = [
  [{ credentials: { roleArn: 'ebs-csi' } }, 'spec.credentials.roleArn'],
  [{ credentials: { roleArn: 'arn:aws-cn:iam::1234:role/x' } }, 'spec.credentials.roleArn'],
  [{ credentials: { roleArn: ROLE.replace('role', 'user') } }, 'spec.credentials.roleArn'],
  [{ credentials: { roleArn: `${ROLE}\n` } }, 'spec.credentials.roleArn'],
  [{ credentials: { roleArn: ROLE, secret: 'aws' } }, /spec.credentials.*not both/],
  [{ kmsKeyArn: ROLE }, 'spec.kmsKeyArn'],
  [{ kmsKeyArn: 'arn:aws-us-gov:kms::111122223333:key/a' }, 'spec.kmsKeyArn'],
  [{ extraTags: { team: 'a,b' } }, 'spec.extraTags.team'],
  [{ extraTags: { 'a,b': 'c' } }, /spec.extraTags.*without ","/],
  [{ extraTags: { 'a=b': 'c' } }, /spec.extraTags.*without ","/],
  [{ extraTags: { '': 'c' } }, /spec.extraTags.*1 to 128/],
  [{ extraTags: { 'kubernetes.io/cluster/a': 'owned' } }, /spec.extraTags.*reserved/],
  [{ extraTags: { CSIVolumeName: 'a' } }, /spec.extraTags.*reserved/],
  [
    { extraTags: Object.fromEntries(Array.from({ length: 51 }, (_, n) => [`tag${n}`, ''])) },
    /spec.extraTags.*at most 50/,
  ],
  [{ resizer: 'Stowage' }, 'needs images.csi-resizer'],
  [{ resizer: 'Stowage', images: { 'ebs-plugin': 'a' } }, 'needs images.csi-resizer'],
  [{ images: { driver: 'a' } }, /spec.images.*the containers are ebs-plugin/],
  [{ images: { 'ebs-plugin': '' } }, 'spec.images.ebs-plugin'],
  [{ kubeletDir: 'var/lib/kubelet' }, 'spec.kubeletDir'],
  [{ kubeletDir: '/var/../kubelet' }, 'spec.kubeletDir'],
  [{ region: 'us-east-1a' }, 'spec.region'],
  [{ ec2Endpoint: 'ec2.example.com' }, 'spec.ec2Endpoint'],
  [{ replicas: 0 }, 'spec.replicas'],
  [{ controller: { sidecars: { provisioner: {} } } }, /sidecars.*are csi-provisioner/],
  [{ node: { sidecars: { 'csi-attacher': {} } } }, /sidecars.*are node-driver-registrar/],
  [{ controller: { defaultFsType: 'zfs' } }, 'spec.controller.defaultFsType'],
  [{ controller: { tolerations: [{ effect: 'Never' }] } }, 'spec.controller.tolerations[0].effect'],
  [{ controller: { podDisruptionBudget: { minAvailable: 1, maxUnavailable: 1 } } }, 'not both'],
  [{ node: { podLabels: { app: 'mine' } } }, /podLabels.*select the pods/],
  [{ node: { omitArgs: ['v=2'] } }, 'spec.node.omitArgs[0]'],
  [{ node: { volumeAttachLimit: 20, reservedVolumeAttachments: 2 } }, /spec.node.*not both/],
];

export const containerOf = (workload, name) =>
  workload.spec.template.spec.containers.find((container) => container.name === name);

/** The variables of a workload's `ebs-plugin`, by name. */
export const pluginVariables = (workload) =>
  Object.fromEntries(
    containerOf(workload, 'ebs-plugin').env.map(({ name, value, valueFrom }) => [
      name,
      value ?? valueFrom,
    ]),
  );
