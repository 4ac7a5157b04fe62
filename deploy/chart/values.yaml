image:
  # Required. No image is published: docs/install.md shows how to build and push one.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  # sha256:... It is used in place of the tag.
  digest: ''
  # Always, IfNotPresent or Never. Default: Kubernetes' own.
  pullPolicy: ''
# Such as [{name: registry-login}].
imagePullSecrets: []

# Any of growth, drivers, ebs, ceph and moves. Each brings its own CRDs and rights.
controllers: [growth]
# Where growth reads how full volumes are: agent, kubelet, proxy or prometheus.
usageSource: kubelet
# The operators whose resources a policy with `owners: Update` may raise, such as [strimzi], or
# PLURAL.GROUP for a ClaimOwner of your own. docs/owners.md has the names.
owners: []
# Has kubelet do each resize's node step at once. null means on with the source agent, and its policies.
wakeKubelet: null
# Limit the rights of waking and of the agents. Kubernetes 1.29 has no such policies: see docs/install.md.
admissionPolicies: true
# Further flags for `stowage run`, such as [--kubelet-insecure-tls]. $(NAME) is not expanded.
extraArgs: []

# The DaemonSet of the source agent.
agent:
  # An existing namespace that allows host paths. Default: a new one, stowage-agent, or
  # NAMESPACE-stowage-agent if the release is not in the namespace stowage.
  namespace: ''
  kubeletDir: /var/lib/kubelet
  resources:
    requests: { cpu: 10m, memory: 64Mi }
    limits: { memory: 128Mi }
  nodeSelector:
    kubernetes.io/os: linux
  priorityClassName: ''
  seLinuxOptions: {}
  # The Secrets must be in the agents' namespace.
  imagePullSecrets: []

ceph:
  # Where the Drivers are. It must exist. Default: the release's namespace.
  namespace: ''
  # Goes before the names of the Ceph pods' accounts. While it is null, and not '', Stowage
  # refuses to move pods that run under another prefix.
  accountPrefix: null
  # false leaves the cluster's Ceph CRDs as they are.
  crds: true
  # false leaves the Ceph pods' accounts and roles as they are.
  accounts: true

moves:
  # The whole name of the image that copies data. Default: image.repository with -mover after it,
  # and the same tag. With image.digest it is required.
  image: ''

replicas: 2
resources:
  requests: { cpu: 20m, memory: 128Mi }
  limits: { cpu: '1', memory: 384Mi }
# These go into the pod as Kubernetes defines them.
env: []
volumes: []
volumeMounts: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ''
podAnnotations: {}
podLabels: {}

# See docs/monitoring.md.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}
