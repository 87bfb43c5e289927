{{- with .Values.patch.workload }}
{{- $workload := fromYaml . }}
{{- $pod := coalesce ($workload.spec).template ((($workload.spec).jobTemplate).spec).template }}
{{- if not $pod }}
  {{- fail "patch.workload must be one Deployment, StatefulSet, DaemonSet, Job or CronJob" }}
{{- end }}
{{- $deployment := eq $workload.kind "Deployment" | ternary $workload.metadata.name "" }}
{{- $spec := dict "template" (include "sidelight.additions" (dict "pod" $pod "chart" $ "deployment" $deployment) | fromYaml) }}
{{- if $workload.spec.jobTemplate }}
  {{- $spec = dict "jobTemplate" (dict "spec" $spec) }}
{{- end -}}
apiVersion: {{ $workload.apiVersion }}
kind: {{ $workload.kind }}
metadata: {{- pick $workload.metadata "name" "namespace" | toYaml | nindent 2 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
