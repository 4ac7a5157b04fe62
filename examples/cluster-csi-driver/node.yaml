# A skeleton. Put your driver's node plugin and its sidecars here.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: driver-node
  annotations:
    config.openshift.io/inject-proxy: driver
    example.com/operator-version: ${OPERATOR_VERSION}
spec:
  selector:
    matchLabels: { app: driver-node }
  template:
    metadata:
      labels: { app: driver-node }
    spec:
      serviceAccountName: driver
      containers:
        - name: driver
          image: ${DRIVER_IMAGE}
          args: [node, '--v=${LOG_LEVEL}']
