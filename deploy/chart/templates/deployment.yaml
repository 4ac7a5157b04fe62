{{- include "stowage.checkChoices" . -}}
{{- include "stowage.checkArgs" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stowage
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "stowage.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "stowage.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "stowage.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: stowage
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "volumes" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "stowage.labels" . | nindent 14 }}
      containers:
        - name: stowage
          image: {{ include "stowage.image" . | toJson }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ toJson . }}
          {{- end }}
          args:
            - run
            - --controllers={{ join "," .Values.controllers }}
            - --leader-election
            - --http-endpoint=:8080
            {{- range .Values.controllers }}
            {{- if eq . "growth" }}
            - --usage-source={{ $.Values.usageSource }}
            {{- if eq $.Values.usageSource "kubelet" }}
            - --kubelet-service-account=stowage-kubelet-reader
            {{- end }}
            {{- else if eq . "moves" }}
            - {{ print "--mover-image=" (include "stowage.moverImage" $) | toJson }}
            {{- end }}
            {{- end }}
            {{- if include "stowage.wakes" . }}
            - --wake-kubelet
            {{- if include "stowage.hasPolicies" . }}
            - --require-wake-policy
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ include "stowage.literal" . | toJson }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- if has "ceph" .Values.controllers }}
            - name: OPERATOR_NAMESPACE
              value: {{ include "stowage.cephNamespace" . | toJson }}
            {{- if kindIs "string" .Values.ceph.accountPrefix }}
            - name: CSI_SERVICE_ACCOUNT_PREFIX
              value: {{ toJson .Values.ceph.accountPrefix }}
            {{- end }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- range $field := list "resources" "volumeMounts" }}
          {{- with get $.Values $field }}
          {{ $field }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
