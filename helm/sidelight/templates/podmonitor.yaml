{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "sidelight.name" . }}
  labels: {{- merge dict .Values.podMonitor.labels (include "sidelight.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "sidelight.selector" . | nindent 6 }}
  {{- with .Values.podMonitor.namespaceSelector }}
  namespaceSelector: {{ toJson . }}
  {{- end }}
  podMetricsEndpoints:
    {{- $endpoint := dict "port" "sidelight" "path" "/metrics" "scheme" (include "sidelight.scheme" .) }}
    {{- merge dict .Values.podMonitor.endpoint $endpoint | list | toYaml | nindent 4 }}
{{- end }}
