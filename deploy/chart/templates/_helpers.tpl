{{- define "stowage.labels" -}}
app.kubernetes.io/name: stowage
{{- end }}

{{- define "stowage.image" -}}
{{- $repository := required "image.repository is required, because no image is published; build and push one (docs/install.md), then give --set image.repository=REGISTRY/stowage" .Values.image.repository }}
{{- if regexMatch "@|:[^/]*$" $repository }}
{{- fail "image.repository ends in a tag or digest; give that as image.tag or image.digest" }}
{{- end }}
{{- if .Values.image.digest }}
{{- printf "%s@%s" $repository .Values.image.digest }}
{{- else }}
{{- printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}

{{- define "stowage.moverImage" -}}
{{- if (.Values.moves).image }}
{{- .Values.moves.image }}
{{- else if .Values.image.digest }}
{{- fail "the mover's image does not follow from an image.digest; set moves.image" }}
{{- else }}
{{- printf "%s-mover:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}

{{- define "stowage.cephNamespace" -}}
{{ .Values.ceph.namespace | default .Release.Namespace }}
{{- end }}

{{- define "stowage.agentNamespace" -}}
{{ (.Values.agent).namespace | default (ternary "stowage-agent" (print .Release.Namespace "-stowage-agent") (eq .Release.Namespace "stowage")) }}
{{- end }}

{{/* Each of these three is "true" or empty. A release from before a value existed may lack it. */}}
{{- define "stowage.hasPolicies" -}}
{{ if ne (toString .Values.admissionPolicies) "false" }}true{{ end }}
{{- end }}

{{- define "stowage.hasAgent" -}}
{{ if eq .Values.usageSource "agent" }}true{{ end }}
{{- end }}

{{- define "stowage.wakes" -}}
{{- if kindIs "bool" .Values.wakeKubelet }}
{{- if .Values.wakeKubelet }}true{{ end }}
{{- else if include "stowage.hasAgent" . }}
{{- include "stowage.hasPolicies" . }}
{{- end }}
{{- end }}

{{/* Refuses choices that have no effect, and those whose admission policy the cluster cannot have. */}}
{{- define "stowage.checkChoices" -}}
{{- $hasAgent := include "stowage.hasAgent" . }}
{{- if and $hasAgent (not (has "growth" .Values.controllers)) }}
{{- fail "usageSource agent has no effect without growth; add it to controllers" }}
{{- end }}
{{- if and $hasAgent (not (.Values.agent).namespace) (gt (len .Release.Namespace) 49) }}
{{- fail "the release's namespace is too long to name the agents' after it; set agent.namespace" }}
{{- end }}
{{- if not (has "moves" .Values.controllers) }}
{{- if (.Values.moves).image }}
{{- fail "moves.image has no effect without moves; add it to controllers" }}
{{- end }}
{{- else if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "moves hold a workload off with an admission policy, so they need Kubernetes 1.30; upgrade, or take moves out of controllers" }}
{{- else if not (include "stowage.hasPolicies" .) }}
{{- fail "moves hold a workload off with an admission policy; set admissionPolicies=true, or take moves out of controllers" }}
{{- end }}
{{- if and (or $hasAgent (include "stowage.wakes" .)) (include "stowage.hasPolicies" .) (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "the agent and waking need Kubernetes 1.30, whose admission policies limit their rights; upgrade, do without them, or read docs/security.md and set admissionPolicies=false" }}
{{- end }}
{{- end }}

{{/* Escapes text so that the kubelet expands no $(NAME) in it. */}}
{{- define "stowage.literal" -}}
{{ regexReplaceAll `\$\$([^$(]|$)` (replace "$" "$$" .) "$$${1}" }}
{{- end }}

{{/* Refuses flags with which the pods could not start, or would not match their rights. */}}
{{- define "stowage.checkArgs" -}}
{{- $flags := list }}
{{- range .Values.extraArgs }}
{{- $flags = append $flags (splitList "=" . | first) }}
{{- end }}
{{- range $flag, $cure := .Files.Get "generated/reserved-flags.yaml" | fromYaml }}
{{- if has $flag $flags }}
{{- fail (printf "extraArgs has %s, which the chart sets itself; %s" $flag $cure) }}
{{- end }}
{{- end }}
{{- if and (has "growth" .Values.controllers) (eq .Values.usageSource "prometheus") (not (has "--prometheus-url" $flags)) }}
{{- fail "usageSource prometheus needs an address; add --prometheus-url=URL to extraArgs" }}
{{- end }}
{{- end }}

{{/* Prints the objects of a generated list so that Helm updates them, but never deletes them. */}}
{{- define "stowage.kept" -}}
{{- range fromYamlArray . }}
{{- $_ := set .metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "stowage.account" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  namespace: {{ toJson .namespace }}
  labels: {{- include "stowage.labels" . | nindent 4 }}
{{- end }}

{{/* A role `name` with `rules`, and its binding to `subject`: in `namespace`, or else in all. */}}
{{- define "stowage.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := pick . "name" "namespace" }}
{{- $_ := set $metadata "labels" (include "stowage.labels" . | fromYaml) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .subject.name }}
    namespace: {{ toJson .subject.namespace }}
{{- end }}
