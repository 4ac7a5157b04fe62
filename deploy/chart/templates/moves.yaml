{{- if has "moves" .Values.controllers }}
{{- /* A hold that vanished during a switch would let a StatefulSet start on an empty volume. */}}
{{- include "stowage.kept" (.Files.Get "generated/moves-lasting.yaml") }}
{{- range .Files.Get "generated/moves-removable.yaml" | replace "{namespace}" .Release.Namespace | fromYamlArray }}
---
{{ toYaml . }}
{{- end }}
{{- $lease := (.Files.Get "generated/rules.yaml" | fromYaml).moveLease }}
{{- $operator := dict "name" "stowage" "namespace" .Release.Namespace }}
{{- include "stowage.grant" (dict "subject" $operator "name" "stowage-moves-lease" "rules" $lease.rules "namespace" $lease.namespace) }}
{{- end }}
