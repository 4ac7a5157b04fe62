apiVersion: v1
kind: ServiceAccount
metadata:
  name: driver
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: ${DRIVER_NAME}
  annotations:
    # Without it, OpenShift reports the driver as a third party's.
    csi.openshift.io/managed: 'true'
spec:
  attachRequired: true
