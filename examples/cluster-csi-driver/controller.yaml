# A skeleton. Put your driver's controller plugin and its sidecars here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driver-controller
  annotations:
    config.openshift.io/inject-proxy: driver
    example.com/operator-version: ${OPERATOR_VERSION}
spec:
  selector:
    matchLabels: { app: driver-controller }
  template:
    metadata:
      labels: { app: driver-controller }
    spec:
      serviceAccountName: driver
      containers:
        - name: driver
          image: ${DRIVER_IMAGE}
          args: [controller, '--v=${LOG_LEVEL}']
