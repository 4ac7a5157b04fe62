# What a user has given the release, beside its installation and the claims.
apiVersion: v1
kind: Secret
metadata: { name: credentials, namespace: kube-system }
stringData: { key_id: example, access_key: example }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: authorities, namespace: kube-system }
data: { ca-bundle.crt: example }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: disk, namespace: stowage }
data:
  driver.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: { name: disk }
    ---
    apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    metadata: { name: disk.example.com }
    spec: { attachRequired: false }
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: disk-node
      annotations: { config.openshift.io/inject-proxy: driver }
    spec:
      selector: { matchLabels: { app: disk-node } }
      template:
        metadata: { labels: { app: disk-node } }
        spec:
          serviceAccountName: disk
          containers: [{ name: driver, image: '${DRIVER_IMAGE}', args: ['--v=${LOG_LEVEL}'] }]
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: disk-controller
      annotations: { config.openshift.io/inject-proxy-cabundle: driver }
    spec:
      selector: { matchLabels: { app: disk-controller } }
      template:
        metadata: { labels: { app: disk-controller } }
        spec:
          serviceAccountName: disk
          containers: [{ name: driver, image: '${DRIVER_IMAGE}', args: ['--v=${LOG_LEVEL}'] }]
    ---
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: { name: disk }
    provisioner: disk.example.com
---
apiVersion: stowage.dev/v1alpha1
kind: StorageDriver
metadata: { name: disk.example.com }
spec:
  manifests: { configMap: disk }
  namespace: kube-system
  values: { DRIVER_IMAGE: 'disk:1' }
  proxy: { httpsProxy: 'http://proxy.example.com' }
  trustedCA: { configMap: authorities }
  rollOn: { secrets: [credentials], configMaps: [authorities] }
---
apiVersion: stowage.dev/v1alpha1
kind: EBSCSIDriver
metadata: { name: cluster }
spec:
  region: eu-west-1
  clusterId: example
  credentials: { secret: credentials }
  extraTags: { team: storage, cost: shared }
  proxy: { httpsProxy: 'http://proxy.example.com' }
  trustedCA: { configMap: authorities }
---
apiVersion: csi.ceph.io/v1
kind: OperatorConfig
metadata: { name: ceph-csi-operator-config, namespace: stowage }
spec:
  driverSpecDefaults: { clusterName: example }
---
apiVersion: csi.ceph.io/v1
kind: Driver
metadata: { name: rbd.csi.ceph.com, namespace: stowage }
spec:
  log: { rotation: { maxFiles: 3, periodicity: daily } }
---
apiVersion: csi.ceph.io/v1
kind: Driver
metadata: { name: cephfs.csi.ceph.com, namespace: stowage }
spec: { snapshotPolicy: none }
---
apiVersion: csi.ceph.io/v1
kind: CephConnection
metadata: { name: main, namespace: stowage }
spec: { monitors: ['192.0.2.1:6789'] }
---
apiVersion: csi.ceph.io/v1
kind: ClientProfile
metadata: { name: storage, namespace: stowage }
spec: { cephConnectionRef: { name: main } }
---
apiVersion: csi.ceph.io/v1
kind: ClientProfileMapping
metadata: { name: mirror, namespace: stowage }
spec:
  mappings:
    - { localClientProfile: storage, remoteClientProfile: far, blockPoolIdMapping: [['1', '2']] }
---
apiVersion: example.com/v1
kind: TapeDriver
metadata: { name: cluster }
spec:
  proxy: { httpsProxy: 'http://proxy.example.com' }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: growing }
provisioner: growing.example.com
allowVolumeExpansion: true
---
apiVersion: stowage.dev/v1alpha1
kind: GrowthPolicy
metadata: { name: twice-a-day }
spec:
  storageClassNames: [growing]
  limit: 100Gi
  budget: { resizes: 2, per: 24h }
