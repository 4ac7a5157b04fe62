---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: storagedrivers.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: StorageDriver
    listKind: StorageDriverList
    plural: storagedrivers
    singular: storagedriver
    categories:
      - stowage
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .status.driverVersion
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].status
        - name: Progressing
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].status
        - name: Degraded
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].status
        - name: Error
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].message
          priority: 1
        - name: Waiting
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].message
          priority: 1
        - name: Notes
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: A CSI driver that Stowage installs from its manifests. Name it
            after the driver.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - manifests
              properties:
                manifests:
                  type: object
                  required:
                    - configMap
                  description: Where the driver's manifests are.
                  properties:
                    configMap:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: A ConfigMap in Stowage's own namespace. Each of its values is YAML
                        or JSON documents. One from stowage import may continue
                        in others.
                namespace:
                  description: "Fills ${NAMESPACE} and ${NODE_NAMESPACE}, and holds the objects
                    that name no namespace. Default: Stowage's own."
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                logLevel:
                  description: "The containers' verbosity: 2, 4, 6 or 8. Default: Normal."
                  type: string
                  enum:
                    - Normal
                    - Debug
                    - Trace
                    - TraceAll
                managementState:
                  description: "Unmanaged touches nothing. Removed deletes the driver once it is
                    not in use. Default: Managed."
                  type: string
                  enum:
                    - Managed
                    - Unmanaged
                    - Removed
                storageClassState:
                  description: "Unmanaged leaves the driver's StorageClasses alone. Removed
                    deletes them. Default: Managed."
                  type: string
                  enum:
                    - Managed
                    - Unmanaged
                    - Removed
                proxy:
                  description: For the containers named in a workload's
                    config.openshift.io/inject-proxy.
                  type: object
                  properties:
                    httpProxy:
                      description: Becomes HTTP_PROXY.
                      type: string
                      maxLength: 8192
                    httpsProxy:
                      description: Becomes HTTPS_PROXY.
                      type: string
                      maxLength: 8192
                    noProxy:
                      description: Becomes NO_PROXY.
                      type: string
                      maxLength: 8192
                trustedCA:
                  description: For the containers named in a workload's
                    config.openshift.io/inject-proxy-cabundle.
                  type: object
                  required:
                    - configMap
                  properties:
                    configMap:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: In the driver's namespace, with the key ca-bundle.crt.
                rollOn:
                  description: Objects in the driver's namespace whose change restarts its pods.
                  type: object
                  properties:
                    secrets:
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    configMaps:
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                rollout:
                  description: How a change reaches the nodes.
                  type: object
                  properties:
                    strategy:
                      description: "Staged changes a few nodes first, and checks them. Default: as the
                        manifests say."
                      type: string
                      enum:
                        - Staged
                    canaryNodes:
                      description: "The nodes that must pass before any other is changed. Default: 1."
                      type: integer
                      minimum: 1
                      maximum: 100
                    soak:
                      description: "How long a new pod must stay Ready without a restart. Default:
                        2m."
                      type: string
                      pattern: ^(0s|[1-9]\d{0,4}[hms](\d{1,2}[ms]){0,2})$
                    timeout:
                      description: "How long each step on a node may take, but for the soak. Default:
                        10m."
                      type: string
                      pattern: ^([1-9]\d{0,4}[hms](\d{1,2}[ms]){0,2})$
                    maxUnavailable:
                      description: "The largest batch, in nodes or as a share of them. Default: 10%."
                      x-kubernetes-int-or-string: true
                      maxLength: 4
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self > 0 : self.matches('^([1-9][0-9]?|100)%$')"
                          message: must be a number of nodes above 0, or a percentage such as 10%
                    probe:
                      description: A node passes only once a pod there has mounted a new volume,
                        written and read.
                      type: object
                      required:
                        - storageClassName
                      properties:
                        storageClassName:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: A class of this driver, with the reclaim policy Delete.
                        size:
                          description: "The size of each probe's volume. Default: 1Gi."
                          type: string
                          pattern: ^[1-9]\d{0,5}[MGT]i$
                        image:
                          description: "An image with sh, cat and sync. Default: busybox:1.37."
                          type: string
                          minLength: 1
                          maxLength: 1024
                    drain:
                      description: "First evict the node's pods that use the driver's volumes.
                        Default: false."
                      type: boolean
                    onFailure:
                      description: "Rollback returns to the last good version. Halt changes nothing.
                        Default: Rollback."
                      type: string
                      enum:
                        - Rollback
                        - Halt
                adopt:
                  description: "Take over existing objects that no other driver resource owns.
                    Default: false."
                  type: boolean
                values:
                  description: Values for any placeholder, by name. They win over Stowage's
                    environment.
                  type: object
                  maxProperties: 256
                  x-kubernetes-validations:
                    - rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))
                      message: a name is letters, digits and "_", such as DRIVER_IMAGE, without ${ }
                  additionalProperties:
                    type: string
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                generations:
                  description: The driver's workloads, each with the generation last seen.
                  type: array
                  items:
                    type: object
                    required:
                      - group
                      - resource
                      - namespace
                      - name
                      - lastGeneration
                    properties:
                      group:
                        type: string
                      resource:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      lastGeneration:
                        type: integer
                rollouts:
                  description: For each workload, the last generation that rolled out fully.
                  type: array
                  items:
                    type: object
                    required:
                      - uid
                    properties:
                      uid:
                        type: string
                      completedGeneration:
                        type: integer
                rollout:
                  description: Where a staged rollout stands.
                  type: object
                  required:
                    - phase
                  properties:
                    phase:
                      type: string
                      enum:
                        - Pending
                        - Canary
                        - Controller
                        - Batches
                        - Complete
                        - RollingBack
                        - RolledBack
                        - Halted
                      description: Where the rollout stands.
                    isPaused:
                      description: Whether it is paused.
                      type: boolean
                    observedGeneration:
                      description: The generation that this describes.
                      type: integer
                    observedRetry:
                      description: The request to retry that this describes.
                      type: string
                    nodes:
                      description: The nodes that run the driver's pods.
                      type: integer
                    updatedNodes:
                      description: Those that run no earlier or failed version.
                      type: integer
                    skippedNodes:
                      description: Those that keep one while they are not ready, or are leaving.
                      type: integer
                    batch:
                      description: The first ten of the nodes that are being changed.
                      type: array
                      items:
                        type: object
                        required:
                          - node
                          - step
                        properties:
                          node:
                            type: string
                          step:
                            type: string
                            enum:
                              - Checking
                              - Draining
                              - Restarting
                              - Remounting
                              - Probing
                              - Soaking
                    failure:
                      description: Why the version failed, and where.
                      type: object
                      required:
                        - cause
                      properties:
                        node:
                          type: string
                        cause:
                          type: string
                    blockage:
                      description: What keeps the rollout from going on.
                      type: string
                    warning:
                      description: Names a volume whose mounts may break.
                      type: string
                readyReplicas:
                  description: The ready pods of all the driver's workloads.
                  type: integer
                operatorVersion:
                  description: The Stowage that last rolled it out fully.
                  type: string
                driverVersion:
                  description: The tag of the image last rolled out fully.
                  type: string
                driverNames:
                  description: The CSI driver names whose use holds a removal back.
                  type: array
                  items:
                    type: string
                skippedKinds:
                  description: Kinds that the cluster lacks. They are applied when they appear.
                  type: array
                  items:
                    type: string
                missing:
                  description: Accounts, roles, Secrets and ConfigMaps that the driver names, and
                    that do not exist.
                  type: array
                  items:
                    type: string
                ignoredSettings:
                  description: Fields of the spec that have no effect on this driver.
                  type: array
                  items:
                    type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ebscsidrivers.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: EBSCSIDriver
    listKind: EBSCSIDriverList
    plural: ebscsidrivers
    singular: ebscsidriver
    categories:
      - stowage
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .status.driverVersion
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].status
        - name: Progressing
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].status
        - name: Degraded
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].status
        - name: Error
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].message
          priority: 1
        - name: Waiting
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].message
          priority: 1
        - name: Notes
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The AWS EBS CSI driver. Its one name is "cluster", and an empty
            spec works.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  pattern: ^cluster$
            spec:
              default: {}
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.resizer) || self.resizer != 'Stowage' || (has(self.images) &&
                    'csi-resizer' in self.images)"
                  message: "resizer: Stowage needs images.csi-resizer, an image that runs
                    stowage-resizer"
              properties:
                namespace:
                  description: "Where the driver runs. Default: kube-system."
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                logLevel:
                  description: "The containers' verbosity: 2, 4, 6 or 8. Default: Normal."
                  type: string
                  enum:
                    - Normal
                    - Debug
                    - Trace
                    - TraceAll
                managementState:
                  description: "Unmanaged touches nothing. Removed deletes the driver once it is
                    not in use. Default: Managed."
                  type: string
                  enum:
                    - Managed
                    - Unmanaged
                    - Removed
                storageClassState:
                  description: "Unmanaged leaves the driver's StorageClasses alone. Removed
                    deletes them. Default: Managed."
                  type: string
                  enum:
                    - Managed
                    - Unmanaged
                    - Removed
                proxy:
                  description: For the containers named in a workload's
                    config.openshift.io/inject-proxy.
                  type: object
                  properties:
                    httpProxy:
                      description: Becomes HTTP_PROXY.
                      type: string
                      maxLength: 8192
                    httpsProxy:
                      description: Becomes HTTPS_PROXY.
                      type: string
                      maxLength: 8192
                    noProxy:
                      description: Becomes NO_PROXY.
                      type: string
                      maxLength: 8192
                trustedCA:
                  description: For the containers named in a workload's
                    config.openshift.io/inject-proxy-cabundle.
                  type: object
                  required:
                    - configMap
                  properties:
                    configMap:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: In the driver's namespace, with the key ca-bundle.crt.
                rollOn:
                  description: Objects in the driver's namespace whose change restarts its pods.
                  type: object
                  properties:
                    secrets:
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    configMaps:
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                rollout:
                  description: How a change reaches the nodes.
                  type: object
                  properties:
                    strategy:
                      description: "Staged changes a few nodes first, and checks them. Default: as the
                        manifests say."
                      type: string
                      enum:
                        - Staged
                    canaryNodes:
                      description: "The nodes that must pass before any other is changed. Default: 1."
                      type: integer
                      minimum: 1
                      maximum: 100
                    soak:
                      description: "How long a new pod must stay Ready without a restart. Default:
                        2m."
                      type: string
                      pattern: ^(0s|[1-9]\d{0,4}[hms](\d{1,2}[ms]){0,2})$
                    timeout:
                      description: "How long each step on a node may take, but for the soak. Default:
                        10m."
                      type: string
                      pattern: ^([1-9]\d{0,4}[hms](\d{1,2}[ms]){0,2})$
                    maxUnavailable:
                      description: "The largest batch, in nodes or as a share of them. Default: 10%."
                      x-kubernetes-int-or-string: true
                      maxLength: 4
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self > 0 : self.matches('^([1-9][0-9]?|100)%$')"
                          message: must be a number of nodes above 0, or a percentage such as 10%
                    probe:
                      description: A node passes only once a pod there has mounted a new volume,
                        written and read.
                      type: object
                      required:
                        - storageClassName
                      properties:
                        storageClassName:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: A class of this driver, with the reclaim policy Delete.
                        size:
                          description: "The size of each probe's volume. Default: 1Gi."
                          type: string
                          pattern: ^[1-9]\d{0,5}[MGT]i$
                        image:
                          description: "An image with sh, cat and sync. Default: busybox:1.37."
                          type: string
                          minLength: 1
                          maxLength: 1024
                    drain:
                      description: "First evict the node's pods that use the driver's volumes.
                        Default: false."
                      type: boolean
                    onFailure:
                      description: "Rollback returns to the last good version. Halt changes nothing.
                        Default: Rollback."
                      type: string
                      enum:
                        - Rollback
                        - Halt
                adopt:
                  description: "Take over existing objects that no other driver resource owns.
                    Default: false."
                  type: boolean
                region:
                  description: "Default: the region of the controller's node."
                  type: string
                  maxLength: 63
                  pattern: ^[a-z]+(-[a-z]+)*(-[0-9]+)?$
                credentials:
                  description: "Default: EKS Pod Identity, or else the role of the controller's
                    node."
                  type: object
                  x-kubernetes-validations:
                    - rule: "!(has(self.secret) && has(self.roleArn))"
                      message: give secret or roleArn, not both
                  properties:
                    secret:
                      description: A Secret in the driver's namespace, with the keys key_id and
                        access_key.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    roleArn:
                      description: An IAM role for the controller's service account.
                      type: string
                      maxLength: 2048
                      pattern: ^arn:aws(-[a-z]+)*:iam::[0-9]{12}:role\/([!-~]+\/)?[\w+=,.@-]{1,64}$
                ec2Endpoint:
                  description: Replaces the region's EC2 endpoint.
                  type: string
                  maxLength: 2048
                  pattern: ^https?:\/\/[^\s/]\S*$
                kmsKeyArn:
                  description: "The key that encrypts new volumes of both classes. Default: the
                    account's."
                  type: string
                  maxLength: 2048
                  pattern: ^arn:aws(-[a-z]+)*:kms:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:(key\/[A-Za-z0-9-]+|alias\/[\w/-]+)$
                clusterId:
                  description: Tags new volumes and snapshots as owned by this cluster.
                  type: string
                  maxLength: 106
                  pattern: ^[\w.:@+-]+$
                extraTags:
                  description: Tags for new volumes and snapshots.
                  type: object
                  maxProperties: 64
                  x-kubernetes-validations:
                    - rule: size(self) <= 50
                      message: AWS allows at most 50 tags
                    - rule: self.all(key, key.matches('^[^,=]{1,128}$'))
                      message: a key is 1 to 128 characters, without "," or "="
                    - rule: self.all(key, !key.matches('^
                        *(aws:|kubernetes[.]io|ebs[.]csi[.]aws[.]com/|CSIVolume(Snapshot)?Name
                        *$)'))
                      message: the keys CSIVolumeName, CSIVolumeSnapshotName, aws:*, kubernetes.io*
                        and ebs.csi.aws.com/* are reserved
                  additionalProperties:
                    type: string
                    maxLength: 256
                    pattern: ^[^,]*$
                replicas:
                  description: "The controller's pods. Default: 2, or 1 on one node."
                  type: integer
                  minimum: 1
                  maximum: 100
                images:
                  description: "Images by container: ebs-plugin, csi-provisioner, csi-attacher,
                    csi-snapshotter, csi-resizer, node-driver-registrar,
                    liveness-probe."
                  type: object
                  maxProperties: 16
                  x-kubernetes-validations:
                    - rule: self.all(key,
                        key.matches('^(ebs-plugin|csi-provisioner|csi-attacher|csi-snapshotter|csi-resizer|node-driver-registrar|liveness-probe)$'))
                      message: the containers are ebs-plugin, csi-provisioner, csi-attacher,
                        csi-snapshotter, csi-resizer, node-driver-registrar,
                        liveness-probe
                  additionalProperties:
                    type: string
                    maxLength: 1024
                    pattern: ^\S+$
                kubeletDir:
                  description: "kubelet's root folder on the nodes. Default: /var/lib/kubelet."
                  type: string
                  maxLength: 1024
                  pattern: ^(\/\.?[^/.:\n][^/:\n]*)+\/?$
                resizer:
                  description: "Stowage runs stowage-resizer, from images.csi-resizer. Default:
                    Upstream."
                  type: string
                  enum:
                    - Upstream
                    - Stowage
                imagePullSecrets:
                  description: Secrets in the driver's namespace, for the images of both
                    workloads.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                controller:
                  description: The controller's pods. What concerns one container is for
                    ebs-plugin.
                  type: object
                  properties:
                    additionalArgs:
                      description: They follow the container's own arguments, and replace a flag of
                        the same name.
                      type: array
                      items:
                        type: string
                    omitArgs:
                      description: Flags of the container's own to leave out, as for an image that
                        lacks them.
                      type: array
                      items:
                        type: string
                        pattern: ^--[a-z][\w.-]*$
                    env:
                      description: Added. Where region, ec2Endpoint or credentials set the same
                        variable, those win.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The variable's name.
                          value:
                            description: "As in a pod: $(NAME) is another variable."
                            type: string
                          valueFrom:
                            description: As in a pod.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    envFrom:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    resources:
                      description: "Also for the sidecars that set none, but liveness-probe. Default:
                        requests of 10m and 40Mi."
                      type: object
                      properties:
                        requests:
                          description: As in a pod.
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                        limits:
                          description: As in a pod.
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                    volumeMounts:
                      description: Added, or replace the mount at the same path.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    containerSecurityContext:
                      description: Its fields replace those of the container's own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imagePullPolicy:
                      description: "Default: Kubernetes' own."
                      type: string
                      enum:
                        - Always
                        - IfNotPresent
                        - Never
                    sidecars:
                      description: "What the fields above set for ebs-plugin, by container:
                        csi-provisioner, csi-attacher, csi-snapshotter,
                        csi-resizer, volumemodifier, liveness-probe."
                      type: object
                      maxProperties: 16
                      x-kubernetes-validations:
                        - rule: self.all(key,
                            key.matches('^(csi-provisioner|csi-attacher|csi-snapshotter|csi-resizer|volumemodifier|liveness-probe)$'))
                          message: the sidecars are csi-provisioner, csi-attacher, csi-snapshotter,
                            csi-resizer, volumemodifier, liveness-probe
                      additionalProperties:
                        type: object
                        properties:
                          additionalArgs:
                            description: They follow the container's own arguments, and replace a flag of
                              the same name.
                            type: array
                            items:
                              type: string
                          omitArgs:
                            description: Flags of the container's own to leave out, as for an image that
                              lacks them.
                            type: array
                            items:
                              type: string
                              pattern: ^--[a-z][\w.-]*$
                          env:
                            description: Added. Where region, ec2Endpoint or credentials set the same
                              variable, those win.
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  description: The variable's name.
                                value:
                                  description: "As in a pod: $(NAME) is another variable."
                                  type: string
                                valueFrom:
                                  description: As in a pod.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          envFrom:
                            description: As in a pod.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          resources:
                            description: "Default: requests of 10m and 40Mi, and no limits."
                            type: object
                            properties:
                              requests:
                                description: As in a pod.
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                              limits:
                                description: As in a pod.
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                          volumeMounts:
                            description: Added, or replace the mount at the same path.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          containerSecurityContext:
                            description: Its fields replace those of the container's own.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          imagePullPolicy:
                            description: "Default: Kubernetes' own."
                            type: string
                            enum:
                              - Always
                              - IfNotPresent
                              - Never
                          additionalClusterRoleRules:
                            description: Added to its ClusterRole. Only the containers named csi-* have one.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                    tolerations:
                      description: They replace the default, which is CriticalAddonsOnly.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: "The taint's key. Default: any."
                            type: string
                          operator:
                            description: "Default: Equal."
                            type: string
                            enum:
                              - Exists
                              - Equal
                              - Lt
                              - Gt
                          value:
                            description: The taint's value.
                            type: string
                          effect:
                            description: "Default: any."
                            type: string
                            enum:
                              - ""
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                          tolerationSeconds:
                            description: "How long the pod stays. Default: for ever."
                            type: integer
                    nodeSelector:
                      description: "Added to kubernetes.io/os: linux."
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      description: Each of nodeAffinity, podAffinity and podAntiAffinity replaces the
                        default one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: One without a labelSelector selects these pods.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: "Default: a critical one."
                      type: string
                      maxLength: 253
                    podLabels:
                      description: Added to the pods.
                      type: object
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.matches('^(app|app[.]kubernetes[.]io/name)$'))
                          message: app and app.kubernetes.io/name select the pods, and cannot be set
                      additionalProperties:
                        type: string
                    podAnnotations:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    serviceAccount:
                      description: The pods' account, which Stowage creates or adopts.
                      type: object
                      properties:
                        name:
                          description: "Default: ebs-csi-controller-sa or ebs-csi-node-sa."
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        annotations:
                          description: Added to the account.
                          type: object
                          additionalProperties:
                            type: string
                    securityContext:
                      description: Its fields replace those of the pods' own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: Added, or replace the volume of the same name.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    initContainers:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    hostNetwork:
                      description: Run on the node's network.
                      type: boolean
                    dnsPolicy:
                      description: As in a pod.
                      type: string
                      enum:
                        - ClusterFirst
                        - ClusterFirstWithHostNet
                        - Default
                        - None
                    dnsConfig:
                      description: As in a pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    terminationGracePeriodSeconds:
                      description: "Default: 30."
                      type: integer
                      minimum: 0
                    enableMetrics:
                      description: Serve metrics, with a Service for each port.
                      type: boolean
                    enablePrometheusAnnotations:
                      description: "Mark those Services with prometheus.io/scrape. Default: true."
                      type: boolean
                    serviceMonitor:
                      description: If set, even empty, each of those Services gets a ServiceMonitor.
                      type: object
                      properties:
                        labels:
                          description: What your Prometheus selects monitors by.
                          type: object
                          additionalProperties:
                            type: string
                        interval:
                          description: "Default: 15s."
                          type: string
                          pattern: ^([0-9]+(ms|[smhdwy]))+$
                    updateStrategy:
                      description: "Default: one pod at a time, without an extra one."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    podDisruptionBudget:
                      description: How many pods a drain may evict.
                      type: object
                      x-kubernetes-validations:
                        - rule: "!(has(self.minAvailable) && has(self.maxUnavailable))"
                          message: give minAvailable or maxUnavailable, not both
                      properties:
                        enabled:
                          description: "Default: true."
                          type: boolean
                        minAvailable:
                          description: A number or a percentage.
                          x-kubernetes-int-or-string: true
                        maxUnavailable:
                          description: "A number or a percentage. Default: 1."
                          x-kubernetes-int-or-string: true
                    defaultFsType:
                      description: "For new volumes whose class names no file system. Default: ext4."
                      type: string
                      enum:
                        - ext3
                        - ext4
                        - xfs
                        - ntfs
                    volumeModificationFeature:
                      description: Runs volumemodifier, which changes a volume as its claim's
                        annotations say.
                      type: object
                      properties:
                        enabled:
                          description: "Default: false."
                          type: boolean
                        image:
                          description: "Default: AWS's build."
                          type: string
                          maxLength: 1024
                          pattern: ^\S+$
                node:
                  description: The pods on the nodes. What concerns one container is for
                    ebs-plugin.
                  type: object
                  x-kubernetes-validations:
                    - rule: "!(has(self.volumeAttachLimit) && has(self.reservedVolumeAttachments))"
                      message: give volumeAttachLimit or reservedVolumeAttachments, not both
                  properties:
                    additionalArgs:
                      description: They follow the container's own arguments, and replace a flag of
                        the same name.
                      type: array
                      items:
                        type: string
                    omitArgs:
                      description: Flags of the container's own to leave out, as for an image that
                        lacks them.
                      type: array
                      items:
                        type: string
                        pattern: ^--[a-z][\w.-]*$
                    env:
                      description: Added. Where region, ec2Endpoint or credentials set the same
                        variable, those win.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The variable's name.
                          value:
                            description: "As in a pod: $(NAME) is another variable."
                            type: string
                          valueFrom:
                            description: As in a pod.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    envFrom:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    resources:
                      description: "Default: requests of 10m and 40Mi, and no limits."
                      type: object
                      properties:
                        requests:
                          description: As in a pod.
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                        limits:
                          description: As in a pod.
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                    volumeMounts:
                      description: Added, or replace the mount at the same path.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    containerSecurityContext:
                      description: Its fields replace those of the container's own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imagePullPolicy:
                      description: "Default: Kubernetes' own."
                      type: string
                      enum:
                        - Always
                        - IfNotPresent
                        - Never
                    sidecars:
                      description: "What the fields above set for ebs-plugin, by container:
                        node-driver-registrar, liveness-probe."
                      type: object
                      maxProperties: 16
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^(node-driver-registrar|liveness-probe)$'))
                          message: the sidecars are node-driver-registrar, liveness-probe
                      additionalProperties:
                        type: object
                        properties:
                          additionalArgs:
                            description: They follow the container's own arguments, and replace a flag of
                              the same name.
                            type: array
                            items:
                              type: string
                          omitArgs:
                            description: Flags of the container's own to leave out, as for an image that
                              lacks them.
                            type: array
                            items:
                              type: string
                              pattern: ^--[a-z][\w.-]*$
                          env:
                            description: Added. Where region, ec2Endpoint or credentials set the same
                              variable, those win.
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  description: The variable's name.
                                value:
                                  description: "As in a pod: $(NAME) is another variable."
                                  type: string
                                valueFrom:
                                  description: As in a pod.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                          envFrom:
                            description: As in a pod.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          resources:
                            description: "Default: requests of 10m and 40Mi, and no limits."
                            type: object
                            properties:
                              requests:
                                description: As in a pod.
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                              limits:
                                description: As in a pod.
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                          volumeMounts:
                            description: Added, or replace the mount at the same path.
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          containerSecurityContext:
                            description: Its fields replace those of the container's own.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          imagePullPolicy:
                            description: "Default: Kubernetes' own."
                            type: string
                            enum:
                              - Always
                              - IfNotPresent
                              - Never
                    tolerations:
                      description: "Default: every taint. The driver's own and the autoscalers' are
                        always tolerated."
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: "The taint's key. Default: any."
                            type: string
                          operator:
                            description: "Default: Equal."
                            type: string
                            enum:
                              - Exists
                              - Equal
                              - Lt
                              - Gt
                          value:
                            description: The taint's value.
                            type: string
                          effect:
                            description: "Default: any."
                            type: string
                            enum:
                              - ""
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                          tolerationSeconds:
                            description: "How long the pod stays. Default: for ever."
                            type: integer
                    nodeSelector:
                      description: "Added to kubernetes.io/os: linux."
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      description: Each of nodeAffinity, podAffinity and podAntiAffinity replaces the
                        default one.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: One without a labelSelector selects these pods.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: "Default: a critical one."
                      type: string
                      maxLength: 253
                    podLabels:
                      description: Added to the pods.
                      type: object
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.matches('^(app|app[.]kubernetes[.]io/name)$'))
                          message: app and app.kubernetes.io/name select the pods, and cannot be set
                      additionalProperties:
                        type: string
                    podAnnotations:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    serviceAccount:
                      description: The pods' account, which Stowage creates or adopts.
                      type: object
                      properties:
                        name:
                          description: "Default: ebs-csi-controller-sa or ebs-csi-node-sa."
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        annotations:
                          description: Added to the account.
                          type: object
                          additionalProperties:
                            type: string
                    securityContext:
                      description: Its fields replace those of the pods' own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: Added, or replace the volume of the same name.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    initContainers:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    hostNetwork:
                      description: Run on the node's network.
                      type: boolean
                    dnsPolicy:
                      description: As in a pod.
                      type: string
                      enum:
                        - ClusterFirst
                        - ClusterFirstWithHostNet
                        - Default
                        - None
                    dnsConfig:
                      description: As in a pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    terminationGracePeriodSeconds:
                      description: "Default: 30."
                      type: integer
                      minimum: 0
                    enableMetrics:
                      description: Serve metrics, with a Service for each port.
                      type: boolean
                    enablePrometheusAnnotations:
                      description: "Mark those Services with prometheus.io/scrape. Default: true."
                      type: boolean
                    serviceMonitor:
                      description: If set, even empty, each of those Services gets a ServiceMonitor.
                      type: object
                      properties:
                        labels:
                          description: What your Prometheus selects monitors by.
                          type: object
                          additionalProperties:
                            type: string
                        interval:
                          description: "Default: 15s."
                          type: string
                          pattern: ^([0-9]+(ms|[smhdwy]))+$
                    updateStrategy:
                      description: "Default: 10% of the nodes at a time."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    volumeAttachLimit:
                      description: "The most volumes on a node. Default: what the instance's type
                        allows."
                      type: integer
                      minimum: 0
                    reservedVolumeAttachments:
                      description: "Attachments to keep free for other disks. Default: those in use at
                        boot."
                      type: integer
                      minimum: 0
                    legacyXFS:
                      description: Format XFS so that kernels before 5.10 can mount it.
                      type: boolean
                    selinux:
                      description: Mount volumes with the pod's SELinux context.
                      type: boolean
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                generations:
                  description: The driver's workloads, each with the generation last seen.
                  type: array
                  items:
                    type: object
                    required:
                      - group
                      - resource
                      - namespace
                      - name
                      - lastGeneration
                    properties:
                      group:
                        type: string
                      resource:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
                      lastGeneration:
                        type: integer
                rollouts:
                  description: For each workload, the last generation that rolled out fully.
                  type: array
                  items:
                    type: object
                    required:
                      - uid
                    properties:
                      uid:
                        type: string
                      completedGeneration:
                        type: integer
                rollout:
                  description: Where a staged rollout stands.
                  type: object
                  required:
                    - phase
                  properties:
                    phase:
                      type: string
                      enum:
                        - Pending
                        - Canary
                        - Controller
                        - Batches
                        - Complete
                        - RollingBack
                        - RolledBack
                        - Halted
                      description: Where the rollout stands.
                    isPaused:
                      description: Whether it is paused.
                      type: boolean
                    observedGeneration:
                      description: The generation that this describes.
                      type: integer
                    observedRetry:
                      description: The request to retry that this describes.
                      type: string
                    nodes:
                      description: The nodes that run the driver's pods.
                      type: integer
                    updatedNodes:
                      description: Those that run no earlier or failed version.
                      type: integer
                    skippedNodes:
                      description: Those that keep one while they are not ready, or are leaving.
                      type: integer
                    batch:
                      description: The first ten of the nodes that are being changed.
                      type: array
                      items:
                        type: object
                        required:
                          - node
                          - step
                        properties:
                          node:
                            type: string
                          step:
                            type: string
                            enum:
                              - Checking
                              - Draining
                              - Restarting
                              - Remounting
                              - Probing
                              - Soaking
                    failure:
                      description: Why the version failed, and where.
                      type: object
                      required:
                        - cause
                      properties:
                        node:
                          type: string
                        cause:
                          type: string
                    blockage:
                      description: What keeps the rollout from going on.
                      type: string
                    warning:
                      description: Names a volume whose mounts may break.
                      type: string
                readyReplicas:
                  description: The ready pods of all the driver's workloads.
                  type: integer
                operatorVersion:
                  description: The Stowage that last rolled it out fully.
                  type: string
                driverVersion:
                  description: The tag of the image last rolled out fully.
                  type: string
                driverNames:
                  description: The CSI driver names whose use holds a removal back.
                  type: array
                  items:
                    type: string
                skippedKinds:
                  description: Kinds that the cluster lacks. They are applied when they appear.
                  type: array
                  items:
                    type: string
                missing:
                  description: Accounts, roles, Secrets and ConfigMaps that the driver names, and
                    that do not exist.
                  type: array
                  items:
                    type: string
                ignoredSettings:
                  description: Fields of the spec that have no effect on this driver.
                  type: array
                  items:
                    type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: growthpolicies.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: GrowthPolicy
    listKind: GrowthPolicyList
    plural: growthpolicies
    singular: growthpolicy
    categories:
      - stowage
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Limit
          type: string
          jsonPath: .spec.limit
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Matched
          type: integer
          jsonPath: .status.matched
        - name: Growing
          type: integer
          jsonPath: .status.growing
        - name: At limit
          type: integer
          jsonPath: .status.atLimit
        - name: Blocked
          type: integer
          jsonPath: .status.blocked
        - name: Requested
          type: string
          jsonPath: .status.requested
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: Raises the requests of matching claims before their file systems
            are full.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - limit
              properties:
                storageClassNames:
                  description: Only claims of these classes.
                  minItems: 1
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                namespaceSelector:
                  description: Only claims in namespaces with these labels.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) &&
                              size(self.values) > 0)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                selector:
                  description: Only claims with these labels.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) &&
                              size(self.values) > 0)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                          values:
                            type: array
                            items:
                              type: string
                limit:
                  type: string
                  pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                  description: No request is raised beyond this.
                mode:
                  description: "Recommend reports and changes nothing. Default: Grow."
                  type: string
                  enum:
                    - Grow
                    - Recommend
                usedAbove:
                  description: "Grow when more of the file system is used. Default: 80%."
                  type: string
                  pattern: ^([1-9]\d?(\.\d{1,6})?|0\.\d{0,5}[1-9]|100)%$
                inodesUsedAbove:
                  description: "Grow when more of its inodes are used. Default: 90%."
                  type: string
                  pattern: ^([1-9]\d?(\.\d{1,6})?|0\.\d{0,5}[1-9]|100)%$
                increase:
                  description: "The step: a share of the volume's size, or a size. Default: 20%."
                  type: string
                  pattern: ^((0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])|([1-9]\d{0,2}(\.\d{1,6})?|0\.\d{0,5}[1-9])%)$
                minIncrease:
                  description: No step is smaller than this, unless a cap is in the way.
                  type: string
                  pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                roundTo:
                  description: "A new request is rounded up to a multiple of this. Default: 1Gi."
                  type: string
                  pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                lookahead:
                  description: Grow early, and by enough, if the trend fills the volume within
                    this time.
                  type: string
                  pattern: ^[1-9]\d{0,5}(\.\d{1,3})?[hms](\d{1,2}[ms]){0,2}$
                budget:
                  description: "At most so many resizes of one claim in any such period. Default:
                    4 per 24h on EBS, else no bound."
                  type: object
                  required:
                    - resizes
                    - per
                  properties:
                    resizes:
                      type: integer
                      minimum: 1
                      maximum: 50
                    per:
                      type: string
                      pattern: ^[1-9]\d{0,5}(\.\d{1,3})?[hms](\d{1,2}[ms]){0,2}$
                owners:
                  description: "For claims that an operator owns. Respect leaves alone those that
                    it could not bear to see grown. Update also raises the size
                    in its resource. Default: Respect."
                  type: string
                  enum:
                    - Respect
                    - Update
                groupBy:
                  description: Claims of one namespace with the same value of this label keep the
                    same size.
                  type: string
                  maxLength: 317
                  pattern: ^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$
                totalLimit:
                  description: No request is raised so far that the sum of the policy's claims
                    passes this.
                  type: string
                  pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                ceiling:
                  description: "Whether limit, totalLimit and budget also bind matching claims
                    that something else drives. Default: false."
                  type: boolean
                headroom:
                  description: Holds growth back when the backend runs short.
                  type: object
                  required:
                    - query
                    - keepFree
                  properties:
                    query:
                      type: string
                      minLength: 1
                      maxLength: 4096
                      description: PromQL for the free bytes of the backend. It is asked at
                        --prometheus-url.
                    keepFree:
                      type: string
                      pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                      description: Growth leaves at least this much of them.
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                matched:
                  description: Claims that follow this policy.
                  type: integer
                growing:
                  description: Of those, the claims with a resize in flight.
                  type: integer
                atLimit:
                  description: Of those, the claims that have reached their limit.
                  type: integer
                blocked:
                  description: Of those, the claims that need to grow and cannot.
                  type: integer
                requested:
                  description: The sum of the requests that totalLimit bounds.
                  type: string
                recommended:
                  description: Under Recommend, the claims that would grow now.
                  type: integer
                recommendations:
                  description: The 20 of them that would be served first.
                  type: array
                  items:
                    type: object
                    required:
                      - namespace
                      - name
                      - from
                      - to
                    properties:
                      namespace:
                        type: string
                      name:
                        type: string
                      from:
                        type: string
                        description: The present request.
                      to:
                        type: string
                        description: The request that the claim would get.
                reservations:
                  description: Room that a replica has set aside, so that no other spends it too.
                  type: object
                  required:
                    - policyUID
                  properties:
                    policyUID:
                      type: string
                      description: The policy that they were made on.
                    settledAt:
                      description: The resourceVersion of claims up to which earlier reservations have
                        ended.
                      type: string
                    claims:
                      type: array
                      items:
                        type: object
                        required:
                          - namespace
                          - name
                          - resourceVersion
                          - size
                        properties:
                          namespace:
                            type: string
                          name:
                            type: string
                          resourceVersion:
                            type: string
                            description: The reservation ends when the claim changes.
                          size:
                            type: string
                            description: The request that the claim is about to get.
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: claimowners.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: ClaimOwner
    listKind: ClaimOwnerList
    plural: claimowners
    singular: claimowner
    categories:
      - stowage
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Owner
          type: string
          jsonPath: .spec.resource.kind
        - name: Writes
          type: string
          jsonPath: .spec.writes
        - name: Disabled
          type: boolean
          jsonPath: .spec.disabled
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: Tells growth which claims an operator owns, and where its resource
            holds their size. It replaces a built-in row of the same name.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              x-kubernetes-validations:
                - rule: (has(self.disabled) && self.disabled) || (has(self.resource) &&
                    has(self.nameLabel) && has(self.writes) &&
                    has(self.volumes))
                  message: needs resource, nameLabel, writes and volumes, unless disabled is true
              properties:
                disabled:
                  description: Switches off the built-in row of this name. No other field is
                    needed then.
                  type: boolean
                operator:
                  description: "The operator's name, for messages. Default: the name of this
                    object."
                  type: string
                  maxLength: 317
                  pattern: ^[\w .()-]+$
                resource:
                  description: The owner's kind. It is in the claim's namespace.
                  type: object
                  required:
                    - group
                    - versions
                    - kind
                    - plural
                  properties:
                    group:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    versions:
                      minItems: 1
                      maxItems: 4
                      type: array
                      description: They are tried in this order. The fields must be the same in each.
                      items:
                        type: string
                        maxLength: 317
                        pattern: ^[a-z][a-z0-9]*$
                    kind:
                      type: string
                      maxLength: 317
                      pattern: ^[A-Za-z][A-Za-z0-9]*$
                    plural:
                      type: string
                      maxLength: 317
                      pattern: ^[a-z][a-z0-9-]*$
                matchLabels:
                  description: Only claims with these labels.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 63
                withoutLabels:
                  description: Only claims that have none of these keys.
                  maxItems: 8
                  type: array
                  items:
                    type: string
                    maxLength: 317
                    pattern: ^([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*$
                nameLabel:
                  description: The claim's label that holds the owner's name.
                  type: string
                  maxLength: 317
                  pattern: ^([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*$
                sharedLabels:
                  description: Keys for an owner whose name is not enough. One with another value
                    than the claim is not its owner.
                  maxItems: 8
                  type: array
                  items:
                    type: string
                    maxLength: 317
                    pattern: ^([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*$
                writes:
                  description: "What a policy with owners: Update raises. Choose Owner if the
                    operator fails on a claim that is larger than it asks; such
                    a claim is never raised."
                  type: string
                  enum:
                    - Claims
                    - Owner
                    - Both
                volumes:
                  description: The operator's sorts of claim. The first that fits counts.
                  minItems: 1
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - sizeFields
                    x-kubernetes-validations:
                      - rule: self.sizeFields.all(field, !field.contains('<')) || has(self.claimName)
                        message: a <PART> in sizeFields needs a claimName that has it
                    properties:
                      matchLabels:
                        description: Only claims that also have these labels.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                      claimName:
                        description: Only claims with such a name, once a final -NUMBER is taken off.
                          {KEY} stands for the value of the claim's label, and
                          <NAME> for any text, which it names.
                        type: string
                        maxLength: 317
                        pattern: ^([\w. -]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)+$
                      holds:
                        description: What such a claim holds, if not the main data. A group never mixes
                          them.
                        type: string
                        maxLength: 317
                        pattern: ^([\w. -]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)+$
                      sizeFields:
                        minItems: 1
                        maxItems: 8
                        type: array
                        description: Where the size is. The first field that is set counts.
                        items:
                          type: string
                          maxLength: 317
                          pattern: ^spec(\.[A-Za-z_][\w-]*(\[[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*\])?)+$
                      growsItselfIf:
                        description: If one of these fields is set, and not false, the operator grows
                          such claims itself.
                        minItems: 1
                        maxItems: 8
                        type: array
                        items:
                          type: string
                          maxLength: 317
                          pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                needsOneOf:
                  description: Raising the owner grows no claim unless one of these fields is
                    true.
                  minItems: 1
                  maxItems: 8
                  type: array
                  items:
                    type: string
                    maxLength: 317
                    pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                claimsOnlyIf:
                  description: If one of these fields is true, the operator leaves the size of its
                    claims to others.
                  minItems: 1
                  maxItems: 8
                  type: array
                  items:
                    type: string
                    maxLength: 317
                    pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                ordinalsField:
                  description: A list of the numbers that end the names of the claims in use.
                  type: string
                  maxLength: 317
                  pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                autoscaler:
                  description: Another kind, with which the operator grows an owner's claims
                    itself.
                  type: object
                  required:
                    - resource
                    - nameField
                    - growsIf
                  properties:
                    resource:
                      type: object
                      required:
                        - group
                        - versions
                        - kind
                        - plural
                      properties:
                        group:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        versions:
                          minItems: 1
                          maxItems: 4
                          type: array
                          description: They are tried in this order. The fields must be the same in each.
                          items:
                            type: string
                            maxLength: 317
                            pattern: ^[a-z][a-z0-9]*$
                        kind:
                          type: string
                          maxLength: 317
                          pattern: ^[A-Za-z][A-Za-z0-9]*$
                        plural:
                          type: string
                          maxLength: 317
                          pattern: ^[a-z][a-z0-9-]*$
                    nameField:
                      type: string
                      maxLength: 317
                      pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                      description: The field that holds the owner's name.
                    growsIf:
                      type: string
                      maxLength: 317
                      pattern: ^(spec|status)(\.[A-Za-z_][\w-]*(\[(\*|[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*=([\w.-]|\{([a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*\}|<\w+>)*)\])?)+$
                      description: The field that is set if it manages storage.
            status:
              type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagereports.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: UsageReport
    listKind: UsageReportList
    plural: usagereports
    singular: usagereport
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Measured
          type: date
          jsonPath: .spec.measuredAt
        - name: Failure
          type: string
          jsonPath: .spec.failure
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: How full one node's volumes are. The agent on that node writes it.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - measuredAt
                - volumes
              properties:
                measuredAt:
                  type: string
                  format: date-time
                  pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z))$
                  description: When the figures were taken, by the node's clock.
                volumes:
                  type: array
                  description: The CSI volumes that are mounted on the node.
                  items:
                    type: object
                    required:
                      - name
                      - capacityBytes
                      - availableBytes
                      - usedBytes
                    properties:
                      name:
                        type: string
                        description: The name of the PersistentVolume.
                      capacityBytes:
                        type: integer
                        minimum: 0
                        description: The size of the file system.
                      availableBytes:
                        type: integer
                        minimum: 0
                        description: What an ordinary user can still write.
                      usedBytes:
                        type: integer
                        minimum: 0
                        description: What is written.
                      inodes:
                        type: integer
                        minimum: 0
                        description: All inodes. It is left out if the file system does not count them.
                      inodesFree:
                        type: integer
                        minimum: 0
                        description: The free inodes.
                      bytesPerSecond:
                        type: integer
                        minimum: 0
                        description: How fast the volume has filled throughout the last few seconds. It
                          is left out at rest.
                unmeasured:
                  description: Mounted volumes that give no figures, such as those on a dead NFS
                    server.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - message
                    properties:
                      name:
                        type: string
                        description: The name of the PersistentVolume.
                      message:
                        type: string
                        description: The cause and the cure.
                failure:
                  description: The cause and the cure, if the agent cannot look at any volume.
                  type: string
            status:
              type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drivers.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: Driver
    listKind: DriverList
    plural: drivers
    singular: driver
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].status
        - name: Progressing
          type: string
          jsonPath: .status.conditions[?(@.type=="Progressing")].status
        - name: Degraded
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].status
        - name: Error
          type: string
          jsonPath: .status.conditions[?(@.type=="Degraded")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: One Ceph CSI driver. Its name is [PREFIX.]TYPE.csi.ceph.com.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  pattern: ^(.+\.)?(rbd|cephfs|nfs|nvmeof)\.csi\.ceph\.com$
            spec:
              type: object
              properties:
                log:
                  description: Logging. If set, it replaces the default as a whole.
                  type: object
                  properties:
                    verbosity:
                      description: "For every container. Default: 0."
                      type: integer
                      minimum: 0
                      maximum: 5
                    rotation:
                      description: Also write logs to files on the host, and rotate them.
                      type: object
                      x-kubernetes-validations:
                        - rule: has(self.maxLogSize) || has(self.periodicity)
                          message: set maxLogSize or periodicity
                      properties:
                        maxFiles:
                          description: Rotated files to keep. Unset or 0 means 7.
                          type: integer
                        maxLogSize:
                          x-kubernetes-int-or-string: true
                          pattern: ^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?(\d+(\.\d*)?|\.\d+))?$
                          description: Rotate a log that has reached this size.
                        periodicity:
                          description: Rotate this often.
                          type: string
                          enum:
                            - hourly
                            - daily
                            - weekly
                            - monthly
                        logHostPath:
                          description: "The folder on the host. Default: /var/lib/cephcsi."
                          type: string
                imageSet:
                  type: object
                  x-kubernetes-map-type: atomic
                  description: A ConfigMap of images, by keys such as plugin and resizer.
                  x-kubernetes-validations:
                    - rule: self.name != ""
                      message: name must not be empty
                  properties:
                    name:
                      default: ""
                      type: string
                clusterName:
                  description: This Kubernetes cluster's name, recorded on Ceph's images and
                    subvolumes.
                  type: string
                enableMetadata:
                  description: Has no effect.
                  type: boolean
                enableFencing:
                  description: Let the driver fence the clients of a lost node.
                  type: boolean
                grpcTimeout:
                  description: In seconds. Unset or 0 means 150.
                  type: integer
                  minimum: 0
                snapshotPolicy:
                  description: "Which snapshots to serve. Default: volumeSnapshot."
                  type: string
                  enum:
                    - none
                    - volumeGroupSnapshot
                    - volumeSnapshot
                generateOMapInfo:
                  description: Run the OMAP generator, which mirroring needs. Only for rbd and
                    cephfs.
                  type: boolean
                fsGroupPolicy:
                  description: "The CSIDriver's policy: File (the default), None or
                    ReadWriteOnceWithFSType."
                  type: string
                encryption:
                  description: Keys for encrypted volumes.
                  type: object
                  required:
                    - configMapName
                  properties:
                    configMapName:
                      type: object
                      x-kubernetes-map-type: atomic
                      description: A ConfigMap with the key service's config.json.
                      x-kubernetes-validations:
                        - rule: self.name != ""
                          message: name must not be empty
                      properties:
                        name:
                          default: ""
                          type: string
                attachRequired:
                  description: "Default: true. A change creates the CSIDriver again."
                  type: boolean
                liveness:
                  description: Serve a liveness metric.
                  type: object
                  required:
                    - metricsPort
                  properties:
                    metricsPort:
                      type: integer
                      minimum: 1024
                      maximum: 65535
                      description: The port on each pod.
                leaderElection:
                  description: The sidecars' elections.
                  type: object
                  properties:
                    leaseDuration:
                      description: In seconds. Unset or 0 means 137.
                      type: integer
                      minimum: 0
                    renewDeadline:
                      description: In seconds. Unset or 0 means 107.
                      type: integer
                      minimum: 0
                    retryPeriod:
                      description: In seconds. Unset or 0 means 26.
                      type: integer
                      minimum: 0
                deployCsiAddons:
                  description: Run the csi-addons sidecars. Not for nfs.
                  type: boolean
                cephFsClientType:
                  description: "Only for cephfs. Default: autodetect."
                  type: string
                  enum:
                    - autodetect
                    - kernel
                kernelMountOptions:
                  description: For cephfs's kernel client.
                  type: object
                  additionalProperties:
                    type: string
                fuseMountOptions:
                  description: For cephfs's FUSE client.
                  type: object
                  additionalProperties:
                    type: string
                nodePlugin:
                  description: The pods on every node.
                  type: object
                  properties:
                    serviceAccountName:
                      description: "The pods' account. Default: the operator's prefix, then
                        TYPE-ctrlplugin-sa or TYPE-nodeplugin-sa."
                      type: string
                    priorityClassName:
                      description: The pods' priority class.
                      type: string
                    labels:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      description: The pods' affinity.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    tolerations:
                      description: The pods' tolerations.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: Further volumes and mounts.
                      type: array
                      items:
                        type: object
                        properties:
                          volume:
                            description: Added to the pod, or replaces the volume of that name.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          mount:
                            description: Added to the plugin container, or replaces the mount of that name.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    imagePullPolicy:
                      description: "For every container. Default: IfNotPresent."
                      type: string
                    containerExtraArgs:
                      description: "By container name: arguments that follow the container's own."
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: string
                    resources:
                      description: Requests and limits, by container.
                      type: object
                      properties:
                        plugin:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        addons:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        liveness:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        logRotator:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        registrar:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    updateStrategy:
                      description: "Default: a rolling update, one node at a time."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    kubeletDirPath:
                      description: "Kubelet's folder on the nodes. Default: /var/lib/kubelet."
                      type: string
                    enableSeLinuxHostMount:
                      description: Mount the host's /etc/selinux.
                      type: boolean
                    topology:
                      description: Provision by topology. Only for rbd.
                      type: object
                      required:
                        - domainLabels
                      properties:
                        domainLabels:
                          type: array
                          description: The node labels that name a failure domain.
                          items:
                            type: string
                controllerPlugin:
                  description: The controller's pods.
                  type: object
                  properties:
                    serviceAccountName:
                      description: "The pods' account. Default: the operator's prefix, then
                        TYPE-ctrlplugin-sa or TYPE-nodeplugin-sa."
                      type: string
                    priorityClassName:
                      description: The pods' priority class.
                      type: string
                    labels:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Added to the pods.
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      description: The pods' affinity.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    tolerations:
                      description: The pods' tolerations.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    volumes:
                      description: Further volumes and mounts.
                      type: array
                      items:
                        type: object
                        properties:
                          volume:
                            description: Added to the pod, or replaces the volume of that name.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          mount:
                            description: Added to the plugin container, or replaces the mount of that name.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    imagePullPolicy:
                      description: "For every container. Default: IfNotPresent."
                      type: string
                    containerExtraArgs:
                      description: "By container name: arguments that follow the container's own."
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: string
                    resources:
                      description: Requests and limits, by container.
                      type: object
                      properties:
                        plugin:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        addons:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        liveness:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        logRotator:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        provisioner:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        resizer:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        attacher:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        snapshotter:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        omapGenerator:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    hostNetwork:
                      description: Run on the host's network, and so without a NetworkPolicy.
                      type: boolean
                    deploymentStrategy:
                      description: "Default: Recreate."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    replicas:
                      description: "Default: 1 in a cluster of one node, else 2."
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                    privileged:
                      description: Whether the containers that write rotated logs are privileged.
                      type: boolean
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                rollouts:
                  description: For each workload, the last generation that rolled out fully.
                  type: array
                  items:
                    type: object
                    required:
                      - uid
                    properties:
                      uid:
                        type: string
                      completedGeneration:
                        type: integer
                missing:
                  description: What the pods need, and does not exist.
                  type: array
                  items:
                    type: string
                ignoredSettings:
                  description: Settings without effect, each with the reason.
                  type: array
                  items:
                    type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: operatorconfigs.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: OperatorConfig
    listKind: OperatorConfigList
    plural: operatorconfigs
    singular: operatorconfig
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Images
          type: string
          jsonPath: .spec.driverSpecDefaults.imageSet.name
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Defaults for every Ceph Driver. Only the one that the operator's
            OPERATOR_CONFIG_NAME names counts.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              properties:
                log:
                  description: The operator's own log.
                  type: object
                  properties:
                    verbosity:
                      description: Above 0 adds debug lines.
                      type: integer
                      minimum: 0
                      maximum: 3
                driverSpecDefaults:
                  description: What a Driver has where it sets nothing itself.
                  type: object
                  properties:
                    log:
                      description: Logging. If set, it replaces the default as a whole.
                      type: object
                      properties:
                        verbosity:
                          description: "For every container. Default: 0."
                          type: integer
                          minimum: 0
                          maximum: 5
                        rotation:
                          description: Also write logs to files on the host, and rotate them.
                          type: object
                          x-kubernetes-validations:
                            - rule: has(self.maxLogSize) || has(self.periodicity)
                              message: set maxLogSize or periodicity
                          properties:
                            maxFiles:
                              description: Rotated files to keep. Unset or 0 means 7.
                              type: integer
                            maxLogSize:
                              x-kubernetes-int-or-string: true
                              pattern: ^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?(\d+(\.\d*)?|\.\d+))?$
                              description: Rotate a log that has reached this size.
                            periodicity:
                              description: Rotate this often.
                              type: string
                              enum:
                                - hourly
                                - daily
                                - weekly
                                - monthly
                            logHostPath:
                              description: "The folder on the host. Default: /var/lib/cephcsi."
                              type: string
                    imageSet:
                      type: object
                      x-kubernetes-map-type: atomic
                      description: A ConfigMap of images, by keys such as plugin and resizer.
                      x-kubernetes-validations:
                        - rule: self.name != ""
                          message: name must not be empty
                      properties:
                        name:
                          default: ""
                          type: string
                    clusterName:
                      description: This Kubernetes cluster's name, recorded on Ceph's images and
                        subvolumes.
                      type: string
                    enableMetadata:
                      description: Has no effect.
                      type: boolean
                    enableFencing:
                      description: Let the driver fence the clients of a lost node.
                      type: boolean
                    grpcTimeout:
                      description: In seconds. Unset or 0 means 150.
                      type: integer
                      minimum: 0
                    snapshotPolicy:
                      description: "Which snapshots to serve. Default: volumeSnapshot."
                      type: string
                      enum:
                        - none
                        - volumeGroupSnapshot
                        - volumeSnapshot
                    generateOMapInfo:
                      description: Run the OMAP generator, which mirroring needs. Only for rbd and
                        cephfs.
                      type: boolean
                    fsGroupPolicy:
                      description: "The CSIDriver's policy: File (the default), None or
                        ReadWriteOnceWithFSType."
                      type: string
                    encryption:
                      description: Keys for encrypted volumes.
                      type: object
                      required:
                        - configMapName
                      properties:
                        configMapName:
                          type: object
                          x-kubernetes-map-type: atomic
                          description: A ConfigMap with the key service's config.json.
                          x-kubernetes-validations:
                            - rule: self.name != ""
                              message: name must not be empty
                          properties:
                            name:
                              default: ""
                              type: string
                    attachRequired:
                      description: "Default: true. A change creates the CSIDriver again."
                      type: boolean
                    liveness:
                      description: Serve a liveness metric.
                      type: object
                      required:
                        - metricsPort
                      properties:
                        metricsPort:
                          type: integer
                          minimum: 1024
                          maximum: 65535
                          description: The port on each pod.
                    leaderElection:
                      description: The sidecars' elections.
                      type: object
                      properties:
                        leaseDuration:
                          description: In seconds. Unset or 0 means 137.
                          type: integer
                          minimum: 0
                        renewDeadline:
                          description: In seconds. Unset or 0 means 107.
                          type: integer
                          minimum: 0
                        retryPeriod:
                          description: In seconds. Unset or 0 means 26.
                          type: integer
                          minimum: 0
                    deployCsiAddons:
                      description: Run the csi-addons sidecars. Not for nfs.
                      type: boolean
                    cephFsClientType:
                      description: "Only for cephfs. Default: autodetect."
                      type: string
                      enum:
                        - autodetect
                        - kernel
                    kernelMountOptions:
                      description: For cephfs's kernel client.
                      type: object
                      additionalProperties:
                        type: string
                    fuseMountOptions:
                      description: For cephfs's FUSE client.
                      type: object
                      additionalProperties:
                        type: string
                    nodePlugin:
                      description: The pods on every node.
                      type: object
                      properties:
                        serviceAccountName:
                          description: "The pods' account. Default: the operator's prefix, then
                            TYPE-ctrlplugin-sa or TYPE-nodeplugin-sa."
                          type: string
                        priorityClassName:
                          description: The pods' priority class.
                          type: string
                        labels:
                          description: Added to the pods.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Added to the pods.
                          type: object
                          additionalProperties:
                            type: string
                        affinity:
                          description: The pods' affinity.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tolerations:
                          description: The pods' tolerations.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        volumes:
                          description: Further volumes and mounts.
                          type: array
                          items:
                            type: object
                            properties:
                              volume:
                                description: Added to the pod, or replaces the volume of that name.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              mount:
                                description: Added to the plugin container, or replaces the mount of that name.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                        imagePullPolicy:
                          description: "For every container. Default: IfNotPresent."
                          type: string
                        containerExtraArgs:
                          description: "By container name: arguments that follow the container's own."
                          type: object
                          additionalProperties:
                            type: array
                            items:
                              type: string
                        resources:
                          description: Requests and limits, by container.
                          type: object
                          properties:
                            plugin:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            addons:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            liveness:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            logRotator:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            registrar:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                        updateStrategy:
                          description: "Default: a rolling update, one node at a time."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        kubeletDirPath:
                          description: "Kubelet's folder on the nodes. Default: /var/lib/kubelet."
                          type: string
                        enableSeLinuxHostMount:
                          description: Mount the host's /etc/selinux.
                          type: boolean
                        topology:
                          description: Provision by topology. Only for rbd.
                          type: object
                          required:
                            - domainLabels
                          properties:
                            domainLabels:
                              type: array
                              description: The node labels that name a failure domain.
                              items:
                                type: string
                    controllerPlugin:
                      description: The controller's pods.
                      type: object
                      properties:
                        serviceAccountName:
                          description: "The pods' account. Default: the operator's prefix, then
                            TYPE-ctrlplugin-sa or TYPE-nodeplugin-sa."
                          type: string
                        priorityClassName:
                          description: The pods' priority class.
                          type: string
                        labels:
                          description: Added to the pods.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Added to the pods.
                          type: object
                          additionalProperties:
                            type: string
                        affinity:
                          description: The pods' affinity.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tolerations:
                          description: The pods' tolerations.
                          type: array
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        volumes:
                          description: Further volumes and mounts.
                          type: array
                          items:
                            type: object
                            properties:
                              volume:
                                description: Added to the pod, or replaces the volume of that name.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              mount:
                                description: Added to the plugin container, or replaces the mount of that name.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                        imagePullPolicy:
                          description: "For every container. Default: IfNotPresent."
                          type: string
                        containerExtraArgs:
                          description: "By container name: arguments that follow the container's own."
                          type: object
                          additionalProperties:
                            type: array
                            items:
                              type: string
                        resources:
                          description: Requests and limits, by container.
                          type: object
                          properties:
                            plugin:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            addons:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            liveness:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            logRotator:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            provisioner:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            resizer:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            attacher:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            snapshotter:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            omapGenerator:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                        hostNetwork:
                          description: Run on the host's network, and so without a NetworkPolicy.
                          type: boolean
                        deploymentStrategy:
                          description: "Default: Recreate."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        replicas:
                          description: "Default: 1 in a cluster of one node, else 2."
                          type: integer
                          minimum: 1
                          maximum: 2147483647
                        privileged:
                          description: Whether the containers that write rotated logs are privileged.
                          type: boolean
            status:
              type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cephconnections.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: CephConnection
    listKind: CephConnectionList
    plural: cephconnections
    singular: cephconnection
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Monitors
          type: string
          jsonPath: .spec.monitors
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: How to reach a Ceph cluster.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - monitors
              properties:
                monitors:
                  minItems: 1
                  type: array
                  description: The monitors' addresses, such as 192.0.2.1:6789.
                  items:
                    type: string
                readAffinity:
                  description: Read from the nearest OSD.
                  type: object
                  required:
                    - crushLocationLabels
                  properties:
                    crushLocationLabels:
                      minItems: 1
                      type: array
                      description: The node labels that give a node's place in the CRUSH map.
                      items:
                        type: string
                rbdMirrorDaemonCount:
                  description: How many rbd-mirror daemons run.
                  type: integer
                  minimum: 1
            status:
              type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clientprofiles.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: ClientProfile
    listKind: ClientProfileList
    plural: clientprofiles
    singular: clientprofile
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Connection
          type: string
          jsonPath: .spec.cephConnectionRef.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Settings for the volumes of one Ceph cluster. Its name is a
            StorageClass's clusterID.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - cephConnectionRef
              properties:
                cephConnectionRef:
                  type: object
                  x-kubernetes-map-type: atomic
                  description: A CephConnection in the same namespace.
                  x-kubernetes-validations:
                    - rule: self.name != ""
                      message: name must not be empty
                  properties:
                    name:
                      default: ""
                      type: string
                rbd:
                  description: For block volumes.
                  type: object
                  properties:
                    radosNamespace:
                      type: string
                      description: The RADOS namespace for the driver's data.
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed, since existing volumes are in it
                    cephCsiSecrets:
                      description: Secrets for volumes that name none.
                      type: object
                      properties:
                        controllerPublishSecret:
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                        nodePublishSecret:
                          description: Only rbd uses it.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                cephFs:
                  description: For CephFS volumes.
                  type: object
                  properties:
                    radosNamespace:
                      type: string
                      description: The RADOS namespace for the driver's data.
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed, since existing volumes are in it
                    cephCsiSecrets:
                      description: Secrets for volumes that name none.
                      type: object
                      properties:
                        controllerPublishSecret:
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                        nodePublishSecret:
                          description: Only rbd uses it.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                    subVolumeGroup:
                      description: The group that holds the subvolumes.
                      type: string
                    kernelMountOptions:
                      description: For the kernel client.
                      type: object
                      additionalProperties:
                        type: string
                    fuseMountOptions:
                      description: For the FUSE client.
                      type: object
                      additionalProperties:
                        type: string
                nfs:
                  description: Has no settings.
                  type: object
                nvmeof:
                  description: For NVMe-oF volumes.
                  type: object
                  properties:
                    radosNamespace:
                      type: string
                      description: The RADOS namespace for the driver's data.
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed, since existing volumes are in it
                    cephCsiSecrets:
                      description: Secrets for volumes that name none.
                      type: object
                      properties:
                        controllerPublishSecret:
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                        nodePublishSecret:
                          description: Only rbd uses it.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
            status:
              type: object
              properties:
                phase:
                  type: string
                message:
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clientprofilemappings.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: ClientProfileMapping
    listKind: ClientProfileMappingList
    plural: clientprofilemappings
    singular: clientprofilemapping
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Which profiles and pools of two Ceph clusters mirror each other.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - mappings
              properties:
                mappings:
                  type: array
                  items:
                    type: object
                    required:
                      - localClientProfile
                      - remoteClientProfile
                    properties:
                      localClientProfile:
                        type: string
                        description: A ClientProfile in this cluster.
                      remoteClientProfile:
                        type: string
                        description: Its counterpart in the other cluster.
                      blockPoolIdMapping:
                        description: Pairs of pool IDs that mirror each other.
                        type: array
                        items:
                          minItems: 2
                          maxItems: 2
                          type: array
                          items:
                            type: string
            status:
              type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clientprofilereplications.csi.ceph.io
spec:
  group: csi.ceph.io
  names:
    kind: ClientProfileReplication
    listKind: ClientProfileReplicationList
    plural: clientprofilereplications
    singular: clientprofilereplication
    categories:
      - stowage
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Local
          type: string
          jsonPath: .spec.localClientProfile
        - name: Remote
          type: string
          jsonPath: .spec.remoteClientProfile
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: Where a ClientProfile's volumes are replicated to. Of several, the
            oldest counts.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - localClientProfile
                - remoteClientProfile
              properties:
                localClientProfile:
                  type: string
                  description: A ClientProfile in this cluster.
                remoteClientProfile:
                  type: string
                  description: Its counterpart in the other cluster.
                rbd:
                  type: object
                  properties:
                    poolMapping:
                      description: Each pool's name, with its ID in the other cluster.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - remoteID
                        properties:
                          name:
                            type: string
                          remoteID:
                            type: string
            status:
              type: object
              properties:
                phase:
                  type: string
                message:
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumemoves.stowage.dev
spec:
  group: stowage.dev
  names:
    kind: VolumeMove
    listKind: VolumeMoveList
    plural: volumemoves
    singular: volumemove
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Claim
          type: string
          jsonPath: .spec.claimName
        - name: Class
          type: string
          jsonPath: .status.target.storageClassName
        - name: Size
          type: string
          jsonPath: .status.target.size
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: Moves a claim's data to a new volume, of another class or size,
            under the same claim name.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            spec:
              type: object
              required:
                - claimName
              x-kubernetes-validations:
                - rule: has(self.claimName) == has(oldSelf.claimName) && (!has(self.claimName) ||
                    self.claimName == oldSelf.claimName)
                  message: claimName cannot change; delete the move and create another
                - rule: has(self.storageClassName) == has(oldSelf.storageClassName) &&
                    (!has(self.storageClassName) || self.storageClassName ==
                    oldSelf.storageClassName)
                  message: storageClassName cannot change; delete the move and create another
                - rule: has(self.size) == has(oldSelf.size) && (!has(self.size) || self.size ==
                    oldSelf.size)
                  message: size cannot change; delete the move and create another
              properties:
                claimName:
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  description: The claim to move, in the same namespace.
                storageClassName:
                  description: "The new volume's class. Default: the claim's."
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                size:
                  description: "The new volume's size, which may be smaller. Default: the
                    claim's."
                  type: string
                  pattern: ^(0\.\d{0,8}[1-9]\d{0,8}|[1-9]\d{0,17}(\.\d{1,9})?)([KMGTPE]i|[kMGTPE])$
                cutover:
                  description: "Manual copies while the workload runs, and then waits until you
                    set Automatic. Default: Automatic."
                  type: string
                  enum:
                    - Automatic
                    - Manual
                keepOldFor:
                  description: "How long the old volume is kept after the cutover. Default: 72h."
                  type: string
                  pattern: ^[1-9]\d{0,5}(\.\d{1,3})?[hms](\d{1,2}[ms]){0,2}$
                rollback:
                  description: Puts the claim back on the old volume, without what was written
                    since the cutover. Before the cutover it abandons the move.
                  type: boolean
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Checking
                    - Provisioning
                    - Copying
                    - AwaitingCutover
                    - Holding
                    - Evicting
                    - Finishing
                    - Verifying
                    - Switching
                    - Releasing
                    - Keeping
                    - Completed
                    - Reverting
                    - Abandoning
                    - Refused
                    - Failed
                    - RolledBack
                since:
                  type: string
                  format: date-time
                  description: When this phase, or this run of a mover, began.
                reason:
                  type: string
                  description: What the move waits for, or why it has ended.
                message:
                  type: string
                source:
                  type: object
                  required:
                    - storageClassName
                    - size
                  description: The volume that the claim had when the move began.
                  properties:
                    volumeName:
                      type: string
                    storageClassName:
                      type: string
                    size:
                      type: string
                      description: The claim's request.
                    volumeAttributesClassName:
                      type: string
                    selectedNode:
                      description: The node that the provisioner is told of, for a class that binds at
                        once.
                      type: string
                target:
                  type: object
                  required:
                    - storageClassName
                    - size
                  description: The new volume.
                  properties:
                    volumeName:
                      type: string
                    storageClassName:
                      type: string
                    size:
                      type: string
                      description: The claim's request.
                    volumeAttributesClassName:
                      type: string
                    selectedNode:
                      description: The node that the provisioner is told of, for a class that binds at
                        once.
                      type: string
                warnings:
                  type: array
                  description: What may grow the claim back, or fail afterwards.
                  items:
                    type: object
                    required:
                      - reason
                      - message
                    properties:
                      reason:
                        type: string
                      message:
                        type: string
                      advice:
                        description: What to change.
                        type: string
                limits:
                  type: object
                  required:
                    - usedPercent
                    - inodesUsedPercent
                  description: How full the new volume may be.
                  properties:
                    usedPercent:
                      type: number
                    inodesUsedPercent:
                      type: number
                mover:
                  type: object
                  required:
                    - canCopyLive
                  description: What the movers' pods take from the workload's.
                  properties:
                    nodeName:
                      description: The workload's node, if it has a pod.
                      type: string
                    canCopyLive:
                      type: boolean
                      description: Whether a mover can mount the claim beside the workload.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                          value:
                            type: string
                          effect:
                            type: string
                          tolerationSeconds:
                            type: integer
                    imagePullSecrets:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                    usesDefaultResources:
                      description: Set where a LimitRange refuses the mover's own requests and limits.
                      type: boolean
                    seLinuxOptions:
                      type: object
                      additionalProperties:
                        type: string
                    user:
                      description: The workload's user, where the namespace admits no root.
                      type: object
                      required:
                        - runAsUser
                      properties:
                        runAsUser:
                          type: integer
                          minimum: 0
                        runAsGroup:
                          type: integer
                          minimum: 0
                        fsGroup:
                          type: integer
                          minimum: 0
                        supplementalGroups:
                          type: array
                          items:
                            type: integer
                            minimum: 0
                data:
                  type: object
                  required:
                    - bytes
                    - inodes
                  description: What the claim holds.
                  properties:
                    bytes:
                      type: integer
                      minimum: 0
                    inodes:
                      type: integer
                      minimum: 0
                fileSystem:
                  type: object
                  required:
                    - capacityBytes
                    - availableBytes
                  description: The new volume's, while it was empty.
                  properties:
                    capacityBytes:
                      type: integer
                      minimum: 0
                    availableBytes:
                      type: integer
                      minimum: 0
                    inodes:
                      type: integer
                      minimum: 0
                    inodesFree:
                      type: integer
                      minimum: 0
                progress:
                  type: object
                  required:
                    - bytes
                    - totalBytes
                    - bytesPerSecond
                  description: How far the mover that runs has come.
                  properties:
                    bytes:
                      type: integer
                      minimum: 0
                    totalBytes:
                      type: integer
                      minimum: 0
                    bytesPerSecond:
                      type: integer
                      minimum: 0
                run:
                  type: integer
                  minimum: 0
                  description: Numbers the movers' pods.
                hungRun:
                  type: integer
                  minimum: 0
                  description: The last run whose mover has fallen silent.
                setbacks:
                  type: integer
                  minimum: 0
                  description: How often a step had to be repeated.
                comparesContent:
                  type: boolean
                  description: Whether the last copy has to read every file.
                workloads:
                  type: array
                  description: The controllers that are woken after the hold.
                  items:
                    type: object
                    required:
                      - apiVersion
                      - kind
                      - name
                      - uid
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                      uid:
                        type: string
                copiedAt:
                  type: string
                  format: date-time
                  description: When the live copy ended.
                anchoredAt:
                  type: string
                  format: date-time
                  description: When a pod was asked to keep both volumes mounted for the cutover.
                heldAt:
                  type: string
                  format: date-time
                  description: When the hold began.
                releasedAt:
                  type: string
                  format: date-time
                  description: When the hold ended.
                keepUntil:
                  type: string
                  format: date-time
                  description: When the kept volume is disposed of.
                failure:
                  type: object
                  required:
                    - reason
                    - message
                  description: Why the move was refused, or is given up.
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                    advice:
                      description: What to change.
                      type: string
                isRollback:
                  type: boolean
                  description: Whether the claim is going, or has gone, back.
                rollbackFailure:
                  type: object
                  required:
                    - reason
                    - message
                    - generation
                  description: Why the rollback that this generation of the spec asked for did not
                    happen.
                  properties:
                    reason:
                      type: string
                    message:
                      type: string
                    advice:
                      description: What to change.
                      type: string
                    generation:
                      type: integer
                      minimum: 0
                observedGeneration:
                  type: integer
                  minimum: 0
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
