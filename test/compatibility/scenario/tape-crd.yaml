apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: tapedrivers.example.com }
spec:
  group: example.com
  scope: Cluster
  names: { kind: TapeDriver, plural: tapedrivers }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
