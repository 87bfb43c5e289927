{{/*
For other charts. Both templates take a dict:
  pod         a pod template, with its metadata and spec
  chart       this chart's scope: .Subcharts.sidelight
  deployment  optional: the name for k8s.deployment.name
injection.yaml applies the same rules in the API server.
*/}}

{{/* The pod template, with the sidecar. */}}
{{- define "sidelight.inject" -}}
{{- $pod := deepCopy .pod }}
{{- $added := include "sidelight.additions" . | fromYaml }}
{{- range $list := list "containers" "initContainers" "volumes" }}
  {{- include "sidelight.mergeByName" (list $pod.spec $added.spec $list) }}
{{- end }}
{{- mergeOverwrite $pod $added | toYaml }}
{{- end }}

{{/* What the pod template gains, as a strategic merge patch. */}}
{{- define "sidelight.additions" -}}
{{- $values := .chart.Values }}
{{- $spec := .pod.spec }}
{{- $plan := include "sidelight.plan" . | fromYaml }}
{{- $sidecar := include "sidelight.sidecar" .chart | fromYaml }}
{{- $added := dict "volumes" (include "sidelight.volumes" .chart | fromYamlArray) }}
{{- range $list := list "containers" "initContainers" }}
  {{- $_ := set $added $list (include "sidelight.names" (get $spec $list | default list) | fromYamlArray) }}
{{- end }}

{{- $env := append $sidecar.env (dict "name" "K8S_CONTAINER_NAME" "value" $plan.application.name) }}
{{- with .deployment }}
  {{- $env = append $env (dict "name" "K8S_DEPLOYMENT_NAME" "value" .) }}
{{- end }}
{{- if and (not $values.native) (has $spec.restartPolicy (list "Never" "OnFailure")) }}
  {{- $env = append $env (dict "name" "SIDELIGHT_EXIT_WITH_JVM" "value" "true") }}
{{- end }}
{{- $_ := set $sidecar "env" $env }}

{{- if eq $plan.mode "preload" }}
  {{- $mount := include "sidelight.agentMount" . | fromYaml }}
  {{- $writer := merge (include "sidelight.agentWriter" .chart | fromYaml) $plan.fitting }}
  {{- $_ := set $sidecar "volumeMounts" (append $sidecar.volumeMounts $mount) }}
  {{- $_ := set $added "initContainers" (append $added.initContainers $writer) }}
  {{- $_ := set $added "volumes" (append $added.volumes (dict "name" "sidelight-agent" "emptyDir" dict)) }}
  {{- range $added.containers }}
    {{- if eq .name $plan.application.name }}
      {{- $_ := set . "volumeMounts" (list $mount) }}
      {{- $_ := set . "env" (include "sidelight.agentEnv" $plan | fromYamlArray) }}
    {{- end }}
  {{- end }}
{{- else }}
  {{- $_ := set $added "shareProcessNamespace" true }}
{{- end }}

{{- $home := ternary "initContainers" "containers" $values.native }}
{{- $_ := set $added $home (append (get $added $home) (merge $sidecar $plan.fitting)) }}
{{- if not $added.initContainers }}
  {{- $_ := unset $added "initContainers" }}
{{- end -}}
metadata:
  labels: {{- include "sidelight.selector" . | nindent 4 }}
  {{- if and $values.scrapeAnnotations (not (dig "prometheus.io/scrape" "" ((.pod.metadata).annotations | default dict))) }}
  annotations: {{- include "sidelight.scrapeAnnotations" .chart | nindent 4 }}
  {{- end }}
spec: {{- toYaml $added | nindent 2 }}
{{- end }}

{{/* What follows from the pod: the application's container, the mode, and the sidecar's ids and resources. */}}
{{- define "sidelight.plan" -}}
{{- $values := .chart.Values }}
{{- $spec := required "sidelight: the pod template has no spec" .pod.spec }}
{{- $notes := (.pod.metadata).annotations | default dict }}
{{- if or $spec.hostPID $spec.hostNetwork }}
  {{- fail "sidelight: a pod with hostPID or hostNetwork would open the node's other JVMs and its ports" }}
{{- end }}
{{- $all := concat $spec.containers ($spec.initContainers | default list) }}
{{- range $all }}
  {{- if has .name (list "sidelight" "sidelight-agent") }}
    {{- fail (printf "sidelight: the pod already has a container named %s" .name) }}
  {{- end }}
{{- end }}

{{- $name := coalesce (get $notes "sidelight/container") (get $notes "kubectl.kubernetes.io/default-container")
      (first $spec.containers).name }}
{{- $application := dict }}
{{- range $spec.containers }}
  {{- if eq .name $name }}{{ $application = . }}{{ end }}
{{- end }}
{{- if not $application }}
  {{- fail (printf "sidelight: the pod has no container named %s" $name) }}
{{- end }}

{{- $chosen := dict }}
{{- range $key, $pattern := include "sidelight.annotationPatterns" . | fromYaml }}
  {{- $text := get $notes (print "sidelight/" $key) | toString | default (include "sidelight.text" (get $values $key)) }}
  {{- if and $text (not (regexMatch (printf "^(%s)$" $pattern) $text)) }}
    {{- fail (printf "sidelight: the annotation sidelight/%s is %q, but must match %s" $key $text $pattern) }}
  {{- end }}
  {{- $_ := set $chosen $key $text }}
{{- end }}
{{- if and (eq $chosen.mode "preload") (not $chosen.variable) }}
  {{- fail (print "sidelight: " (include "sidelight.askForVariable" .)) }}
{{- end }}

{{- $own := $application.securityContext | default dict }}
{{- $shared := $spec.securityContext | default dict }}
{{- $uid := include "sidelight.text" (pluck "runAsUser" $own $shared | first) | default $chosen.uid }}
{{- $gid := include "sidelight.text" (pluck "runAsGroup" $own $shared | first) | default $chosen.gid }}
{{- /* As root the sidecar would fail its own runAsNonRoot, and hold back the pod. */}}
{{- if eq $uid "0" }}
  {{- $uid = $chosen.uid | default (include "sidelight.imageUser" .) }}
  {{- $gid = $chosen.gid | default $gid }}
{{- end -}}
application: {{ toJson $application }}
mode: {{ $chosen.mode }}
variable: {{ $chosen.variable }}
option: {{ include "sidelight.agentOption" . }}{{ $uid | default (include "sidelight.imageUser" .) }}
fitting:
  securityContext:
    runAsNonRoot: true
    {{- with $uid }}
    runAsUser: {{ atoi . }}
    {{- end }}
    {{- with $gid }}
    runAsGroup: {{ atoi . }}
    {{- end }}
  {{- $class := include "sidelight.qosClass" $all }}
  {{- if and (not $spec.resources) (ne $class "BestEffort") }}
  resources:
    requests: {{ eq $class "Guaranteed" | ternary $values.resources.limits $values.resources.requests | toJson }}
    limits: {{ toJson $values.resources.limits }}
  {{- end }}
{{- end }}

{{/* Takes the plan. The variable keeps its place, since later ones may refer to it. */}}
{{- define "sidelight.agentEnv" -}}
{{- $seen := dict }}
{{- range $.application.env }}
  {{- if hasKey $seen .name }}
    {{- fail (printf "sidelight: env has %s twice, and a patch would lose one of them; join the two" .name) }}
  {{- end }}
  {{- $_ := set $seen .name true }}
  {{- if ne .name $.variable }}
- {name: {{ quote .name }}}
  {{- else if not .valueFrom }}
- {name: {{ .name }}, value: {{ list .value $.option | compact | join " " | quote }}}
  {{- else if (values .valueFrom | first).optional }}
    {{- fail (printf "sidelight: %s is optional and so cannot be extended; choose another variable" .name) }}
  {{- else }}
    {{- /* Options from a ConfigMap or a Secret move to another name, and are expanded from there. */}}
- {name: PRIOR_{{ .name }}, valueFrom: {{ toJson .valueFrom }}}
- {name: {{ .name }}, value: "$(PRIOR_{{ .name }}) {{ $.option }}", valueFrom: null}
  {{- end }}
{{- end }}
{{- if not (hasKey $seen $.variable) }}
- {name: {{ $.variable }}, value: {{ quote $.option }}}
{{- end }}
{{- end }}

{{/* Takes all of a pod's containers. */}}
{{- define "sidelight.qosClass" -}}
{{- $some := false }}
{{- $pinned := true }}
{{- range $container := . }}
  {{- range $kind := list "cpu" "memory" }}
    {{- $limit := get (($container.resources).limits | default dict) $kind }}
    {{- $request := dig $kind $limit (($container.resources).requests | default dict) }}
    {{- $limit = include "sidelight.thousandths" $limit }}
    {{- $request = include "sidelight.thousandths" $request }}
    {{- $some = or $some (ne $limit "0") (ne $request "0") }}
    {{- $pinned = and $pinned (ne $limit "0") (eq $limit $request) }}
  {{- end }}
{{- end }}
{{- $pinned | ternary "Guaranteed" ($some | ternary "Burstable" "BestEffort") }}
{{- end }}

{{/* A quantity in one spelling, since 1 is 1000m and 1Gi is 1024Mi. */}}
{{- define "sidelight.thousandths" -}}
{{- $text := include "sidelight.text" . }}
{{- $unit := regexFind "[A-Za-z]*$" $text }}
{{- $scales := dict "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- mulf (trimSuffix $unit $text | float64) (get $scales $unit | default 1) 1000 | printf "%.0f" }}
{{- end }}

{{/* A patch keeps the order of a list only if it names the entries that are there. */}}
{{- define "sidelight.names" -}}
{{- range . }}
- {name: {{ quote .name }}}
{{- else }}[]
{{- end }}
{{- end }}

{{/* Takes an object, its patch and a list's key. Moves that list from the patch into the object, as the API server would. */}}
{{- define "sidelight.mergeByName" -}}
{{- $object := index . 0 }}
{{- $patch := index . 1 }}
{{- $key := index . 2 }}
{{- if hasKey $patch $key }}
  {{- $merged := list }}
  {{- $known := dict }}
  {{- $named := dict }}
  {{- range get $patch $key }}{{ $_ := set $named .name true }}{{ end }}
  {{- range get $object $key | default list }}
    {{- $_ := set $known .name . }}
    {{- if not (hasKey $named .name) }}{{ $merged = append $merged . }}{{ end }}
  {{- end }}
  {{- range $change := get $patch $key }}
    {{- $entry := get $known $change.name | default dict }}
    {{- range $inner := list "env" "volumeMounts" }}
      {{- include "sidelight.mergeByName" (list $entry $change $inner) }}
    {{- end }}
    {{- range $field, $value := $change }}
      {{- if kindIs "invalid" $value }}{{ $_ := unset $entry $field }}{{ else }}{{ $_ := set $entry $field $value }}{{ end }}
    {{- end }}
    {{- $merged = append $merged $entry }}
  {{- end }}
  {{- $_ := set $object $key $merged }}
  {{- $_ := unset $patch $key }}
{{- end }}
{{- end }}
