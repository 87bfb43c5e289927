{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if not (kindIs "bool" .podsAreIsolated) }}
  {{- fail "networkPolicy.podsAreIsolated must say whether other policies already limit the pods' ingress: a wrong guess would cut the application off, or open it up" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "sidelight.name" $ }}
  labels: {{- include "sidelight.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "sidelight.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with .from }}
    - from: {{ toJson . }}
      ports: [{protocol: TCP, port: {{ $.Values.port }}}]
    {{- end }}
    {{- if not .podsAreIsolated }}
    # A policy closes every port that it does not name, so this names all the others.
    - ports:
        - {protocol: TCP, port: 1, endPort: {{ sub $.Values.port 1 }}}
        - {protocol: TCP, port: {{ add $.Values.port 1 }}, endPort: 65535}
        - {protocol: UDP}
        - {protocol: SCTP}
    {{- end }}
{{- end }}
{{- end }}
