{{/* The parts that are the same for every pod. Each takes the chart's scope. */}}

{{- define "sidelight.imageUser" }}65532{{ end }}
{{- define "sidelight.agentDirectory" }}/opt/sidelight-agent{{ end }}

{{/* The values that a pod's annotation sidelight/KEY can replace, and what it may say. */}}
{{- define "sidelight.annotationPatterns" -}}
mode: attach|preload
variable: _JAVA_OPTIONS|JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS
uid: "[1-9][0-9]{0,8}|1[0-9]{9}"
gid: "0|[1-9][0-9]{0,8}|1[0-9]{9}"
{{- end }}

{{/* A pod spec replaces the image's variable, and cannot see it. So no default would be safe. */}}
{{- define "sidelight.askForVariable" -}}
preload mode needs the value variable, or the annotation sidelight/variable: one of _JAVA_OPTIONS, JAVA_TOOL_OPTIONS
{{- print " " }}and JDK_JAVA_OPTIONS that neither the image nor envFrom sets, since what they set would be replaced
{{- end }}

{{/* The sidecar's uid follows. */}}
{{- define "sidelight.agentOption" -}}
-agentpath:{{ include "sidelight.agentDirectory" . }}/libsidelight.so=wait=2s,uid=
{{- end }}

{{- define "sidelight.selector" -}}
sidelight/profiled: "true"
{{- end }}

{{- define "sidelight.labels" -}}
app.kubernetes.io/name: sidelight
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sidelight.name" -}}
{{ contains "sidelight" .Release.Name | ternary .Release.Name (print .Release.Name "-sidelight") }}
{{- end }}

{{- define "sidelight.scrapeAnnotations" -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ .Values.port | quote }}
prometheus.io/scheme: {{ include "sidelight.scheme" . }}
{{- end }}

{{- define "sidelight.scheme" }}{{ .Values.secrets.tlsCert | empty | ternary "http" "https" }}{{ end }}

{{- define "sidelight.restricted" -}}
runAsNonRoot: true
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- if not .Values.omitSeccompProfile }}
seccompProfile: {type: RuntimeDefault}
{{- end }}
{{- end }}

{{- define "sidelight.containerBasics" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- include "sidelight.restricted" . | nindent 2 }}
{{- end }}

{{- define "sidelight.agentWriter" -}}
name: sidelight-agent
{{ include "sidelight.containerBasics" . }}
args: [agent, {{ include "sidelight.agentDirectory" . }}]
volumeMounts: [{name: sidelight-agent, mountPath: {{ include "sidelight.agentDirectory" . }}}]
{{- end }}

{{- define "sidelight.agentMount" -}}
name: sidelight-agent
mountPath: {{ include "sidelight.agentDirectory" . }}
readOnly: true
{{- end }}

{{/* It has no probe: one that failed would hold back or unready the application. */}}
{{- define "sidelight.sidecar" -}}
name: sidelight
{{ include "sidelight.containerBasics" . }}
args: [serve]
{{- if .Values.native }}
restartPolicy: Always
{{- end }}
ports: [{name: sidelight, containerPort: {{ .Values.port }}}]
env:
{{- $fields := dict "POD_NAME" "metadata.name" "POD_UID" "metadata.uid" "NAMESPACE_NAME" "metadata.namespace"
      "NODE_NAME" "spec.nodeName" "APP_NAME" (printf "metadata.labels['%s']" .Values.nameLabel)
      "APP_VERSION" (printf "metadata.labels['%s']" .Values.versionLabel) }}
{{- range $name, $path := $fields }}
  - {name: K8S_{{ $name }}, valueFrom: {fieldRef: {fieldPath: {{ quote $path }}}}}
{{- end }}
{{- with .Values.clusterName }}
  - {name: K8S_CLUSTER_NAME, value: {{ quote . }}}
{{- end }}
{{- range .Values.env }}
  - {{ toJson . }}
{{- end }}
{{- range $name, $value := include "sidelight.settings" . | fromYaml }}
  - {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
volumeMounts:
  - {name: sidelight-spool, mountPath: /var/spool/sidelight}
{{- range $use, $_ := .Values.secrets }}
  - {name: sidelight-{{ kebabcase $use }}, mountPath: /etc/sidelight/{{ $use }}, readOnly: true}
{{- end }}
{{- end }}

{{/* The spool has no sizeLimit and the Secrets are optional, so that neither can evict or hold back the pod. */}}
{{- define "sidelight.volumes" -}}
- {name: sidelight-spool, emptyDir: {}}
{{- range $use, $secret := .Values.secrets }}
- {name: sidelight-{{ kebabcase $use }}, secret: {secretName: {{ quote $secret.name }}, optional: true}}
{{- end }}
{{- end }}

{{/* The SIDELIGHT_* variables, by name. */}}
{{- define "sidelight.settings" -}}
{{- $given := include "sidelight.flatten" (list "SIDELIGHT" .Values.settings) | fromYaml }}
{{- $own := dict "SIDELIGHT_LISTEN" (print ":" .Values.port) "SIDELIGHT_KEEP_ALIVE" "true"
      "SIDELIGHT_SPOOL_DIR" "/var/spool/sidelight"
      "SIDELIGHT_HTTP_READ" (.Values.exposeProfiles | empty | ternary "loopback" "any") }}
{{- $files := dict "token" "HTTP_TOKEN" "tlsCert" "HTTP_TLS_CERT" "tlsKey" "HTTP_TLS_KEY" "otlpHeaders" "OTLP_HEADERS"
      "otlpCa" "OTLP_CA" "otlpCert" "OTLP_CERT" "otlpKey" "OTLP_KEY" "pyroscopePassword" "PYROSCOPE_PASSWORD"
      "pyroscopeCa" "PYROSCOPE_CA" }}
{{- range $use, $secret := .Values.secrets }}
  {{- $_ := set $own (printf "SIDELIGHT_%s_FILE" (get $files $use)) (printf "/etc/sidelight/%s/%s" $use $secret.key) }}
{{- end }}
{{- if not .Values.secrets.token }}
  {{- $_ := set $own "SIDELIGHT_HTTP_CONTROL" "off" }}
{{- end }}
{{- range $name, $value := $own }}
  {{- if and (hasKey $given $name) (ne (get $given $name) $value) }}
    {{- fail (printf "settings: the chart sets %s to %s; see the values port, exposeProfiles and secrets" $name $value) }}
  {{- end }}
{{- end }}
{{- /* The sidecar would warn of these where they have no effect. Any variable may name a backend. */}}
{{- if not (or .Values.env (keys $given | join " " | regexMatch "_ENDPOINT|_PYROSCOPE_URL")) }}
  {{- $own = omit $own "SIDELIGHT_SPOOL_DIR" }}
{{- end }}
{{- if .Values.secrets.token }}
  {{- $own = omit $own "SIDELIGHT_HTTP_READ" }}
{{- end }}
{{- merge $own $given (dict "SIDELIGHT_HTTP_CONTROL" "token" "SIDELIGHT_HISTORY_DIR" "/var/spool/sidelight/history") | toYaml }}
{{- end }}

{{/* Takes a variable's name and its nested settings. */}}
{{- define "sidelight.flatten" -}}
{{- $name := first . }}
{{- $value := last . }}
{{- if and (kindIs "map" $value) (has $name (list "SIDELIGHT_LABELS" "SIDELIGHT_OTLP_HEADERS")) }}
  {{- $pairs := list }}
  {{- range $key, $each := $value }}
    {{- $text := include "sidelight.text" $each }}
    {{- if eq $name "SIDELIGHT_OTLP_HEADERS" }}
      {{- $text = urlquery $text | replace "+" "%20" }}
    {{- else if contains "," $text }}
      {{- fail (printf "settings.labels.%s: a label cannot hold a comma" $key) }}
    {{- end }}
    {{- $pairs = append $pairs (print $key "=" $text) }}
  {{- end }}
  {{- $value = $pairs }}
{{- end }}
{{- if kindIs "map" $value }}
  {{- range $key, $each := $value }}
    {{- include "sidelight.flatten" (list (print $name "_" (regexReplaceAll "[^A-Z0-9]" (upper $key) "_")) $each) }}
  {{- end }}
{{- else if kindIs "slice" $value }}
{{ $name }}: {{ join "," $value | quote }}
{{- else if not (kindIs "invalid" $value) }}
{{ $name }}: {{ include "sidelight.text" $value | quote }}
{{- end }}
{{- end }}

{{/* Helm would print a large number with an exponent, and nothing as <nil>. */}}
{{- define "sidelight.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}
