{{- define "sidelight.demoSelector" -}}
app.kubernetes.io/name: sidelight-demo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sidelight.demoPod" -}}
metadata:
  labels:
    {{- include "sidelight.demoSelector" . | nindent 4 }}
    app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
spec:
  automountServiceAccountToken: false
  containers:
    - name: demo
      image: {{ required "demo.image must name an image with a JDK of version 11 or later" .Values.demo.image | quote }}
      command: [java, -Xmx96m, /demo/Demo.java]
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 384Mi}
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        {{- include "sidelight.restricted" . | nindent 8 }}
      volumeMounts:
        - {name: source, mountPath: /demo, readOnly: true}
        {{- if eq .Values.mode "attach" }}
        - {name: tmp, mountPath: /tmp}
        {{- end }}
  volumes:
    - {name: source, configMap: {name: {{ include "sidelight.name" . }}-demo}}
    {{- if eq .Values.mode "attach" }}
    - {name: tmp, emptyDir: {}}
    {{- end }}
{{- end }}

{{- if .Values.demo.enabled }}
{{- $name := print (include "sidelight.name" .) "-demo" }}
{{- $pod := include "sidelight.demoPod" . | fromYaml }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "sidelight.labels" . | nindent 4 }}
data:
  Demo.java: | {{- .Files.Get "files/Demo.java" | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "sidelight.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "sidelight.demoSelector" . | nindent 6 }}
  template: {{- include "sidelight.inject" (dict "pod" $pod "chart" . "deployment" $name) | nindent 4 }}
{{- end }}
