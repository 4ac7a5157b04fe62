{{- $rules := .Files.Get "generated/rules.yaml" | fromYaml }}
{{- $namespace := .Release.Namespace }}
{{- $operator := dict "name" "stowage" "namespace" $namespace }}
{{- $source := ternary .Values.usageSource "" (has "growth" .Values.controllers) }}

{{- include "stowage.account" $operator }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-leases" "rules" $rules.leases "namespace" $namespace) }}

{{- range .Values.controllers }}
{{- include "stowage.grant" (dict "subject" $operator "name" (print "stowage-" .) "rules" (get $rules.controllers .)) }}
{{- end }}

{{- if eq $source "kubelet" }}
{{- $reader := dict "name" "stowage-kubelet-reader" "namespace" $namespace }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-usage-kubelet" "rules" $rules.kubeletSource) }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-kubelet-token" "rules" $rules.kubeletToken "namespace" $namespace) }}
{{- include "stowage.account" $reader }}
{{- include "stowage.grant" (dict "subject" $reader "name" $reader.name "rules" $rules.kubeletReader) }}
{{- else if eq $source "proxy" }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-usage-proxy" "rules" $rules.proxySource) }}
{{- else if eq $source "agent" }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-usage-agent" "rules" $rules.agentSource) }}
{{- end }}

{{- $ownerRules := list }}
{{- range .Values.owners | default list | uniq }}
{{- if not (has "growth" $.Values.controllers) }}
{{- fail "owners has no effect without growth; add it to controllers" }}
{{- else if hasKey $rules.owners . }}
{{- $ownerRules = concat $ownerRules (get $rules.owners .) }}
{{- else if regexMatch $rules.ownerPattern . }}
{{- $parts := splitn "." 2 . }}
{{- $ownerRules = append $ownerRules (dict "apiGroups" (list $parts._1) "resources" (list $parts._0) "verbs" $rules.ownerVerbs) }}
{{- else }}
{{- fail (printf "there is no owner %q; give PLURAL.GROUP for a ClaimOwner's resource, or one of %s" . (keys $rules.owners | sortAlpha | join ", ")) }}
{{- end }}
{{- end }}
{{- if $ownerRules }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-owners" "rules" $ownerRules) }}
{{- end }}

{{- if include "stowage.wakes" . }}
{{- $wakeRules := $rules.wake }}
{{- if include "stowage.hasPolicies" . }}
{{- $wakeRules = concat $wakeRules $rules.wakeGuard }}
{{- range .Files.Get "generated/wake-policy.yaml" | replace "{namespace}" $namespace | fromYamlArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-wake" "rules" $wakeRules) }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-wake-pods" "rules" $rules.wakePods) }}
{{- end }}

{{- if has "ceph" .Values.controllers }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-ceph-lease" "rules" $rules.leases "namespace" (include "stowage.cephNamespace" .)) }}
{{- end }}
