{{/* A value as a CEL literal. CEL wants one type in a list or a map, and dyn is that type. */}}
{{- define "sidelight.cel" -}}
{{- if kindIs "map" . -}}
dyn({ {{- range $key, $value := . }}{{ toJson $key }}: {{ include "sidelight.cel" $value }}, {{ end -}} })
{{- else if kindIs "slice" . -}}
dyn([ {{- range $index, $value := . }}{{ if $index }}, {{ end }}{{ include "sidelight.cel" $value }}{{ end -}} ])
{{- else -}}
dyn({{ toJson . }})
{{- end }}
{{- end }}

{{- if .Values.injection.enabled }}
{{- $apiVersion := "" }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
    {{- $apiVersion = print "admissionregistration.k8s.io/" . }}
  {{- end }}
{{- end }}
{{- if not $apiVersion }}
  {{- fail "injection: this cluster has no MutatingAdmissionPolicy API; use the patch or the named templates. With helm template, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy, or v1beta1 before Kubernetes 1.36" }}
{{- end }}
{{- if and (eq .Values.mode "preload") (not .Values.variable) }}
  {{- fail (print "injection: " (include "sidelight.askForVariable" .)) }}
{{- end }}
{{- $name := printf "%s.%s" (include "sidelight.name" .) .Release.Namespace }}
{{- $imageUser := include "sidelight.imageUser" . }}
{{- $home := ternary "initContainers" "containers" .Values.native }}
{{- $mount := include "sidelight.cel" (include "sidelight.agentMount" . | fromYaml) }}
{{- $limits := .Values.resources.limits }}
# The rules are those of _pod.tpl. Where that fails, this leaves the pod alone or ignores the annotation.
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "sidelight.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {{ toJson .Values.injection.namespaceSelector }}
    objectSelector:
      matchLabels:
        sidelight/inject: "true"
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: has-its-own-namespaces
      expression: "!object.spec.?hostPID.orValue(false) && !object.spec.?hostNetwork.orValue(false)"
    - name: has-no-sidecar-yet
      expression: >-
        object.spec.containers.all(c, !(c.name in ["sidelight", "sidelight-agent"])) &&
        object.spec.?initContainers.orValue([]).all(c, !(c.name in ["sidelight", "sidelight-agent"]))
  variables:
    - name: notes
      expression: object.metadata.?annotations.orValue({})
    - name: container
      expression: >-
        variables.notes[?"sidelight/container"].or(variables.notes[?"kubectl.kubernetes.io/default-container"])
        .orValue(object.spec.containers[0].name)
    - name: index
      expression: object.spec.containers.map(c, string(c.name)).indexOf(string(variables.container))
    - name: application
      expression: object.spec.containers[variables.index]
    - name: applicationPath
      expression: '"/spec/containers/" + string(variables.index)'
    {{- range $key, $pattern := include "sidelight.annotationPatterns" . | fromYaml }}
    - name: {{ $key }}
      expression: >-
        string(variables.notes[?"sidelight/{{ $key }}"].orValue("")).matches("^({{ $pattern }})$")
        ? string(variables.notes["sidelight/{{ $key }}"]) : "{{ include "sidelight.text" (get $.Values $key) }}"
    {{- end }}
    {{- range $field := list "runAsUser" "runAsGroup" }}
    - name: {{ $field }}
      expression: >-
        string(variables.application.?securityContext.?{{ $field }}.or(object.spec.?securityContext.?{{ $field }})
        .optMap(id, string(id)).orValue(""))
    {{- end }}
    - name: sidecarUid
      expression: >-
        !(variables.runAsUser in ["", "0"]) ? variables.runAsUser
        : variables.uid == "" && variables.runAsUser == "0" ? "{{ $imageUser }}" : variables.uid
    - name: sidecarGid
      expression: >-
        variables.runAsGroup == "" || (variables.runAsUser == "0" && variables.gid != "")
        ? variables.gid : variables.runAsGroup
    - name: amounts
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([])).map(c, ["cpu", "memory"].map(kind, {
          "request": quantity(string(dyn(c).?resources.?requests[?kind].orValue("0"))),
          "limit": quantity(string(dyn(c).?resources.?limits[?kind].orValue("0")))}))
    - name: hasResources
      expression: >-
        !has(object.spec.resources) &&
        variables.amounts.exists(c, c.exists(a, a.request != quantity("0") || a.limit != quantity("0")))
    - name: resources
      expression: >-
        variables.amounts.all(c, c.all(a, a.limit != quantity("0") && a.request == a.limit))
        ? {{ include "sidelight.cel" (dict "requests" $limits "limits" $limits) }}
        : {{ include "sidelight.cel" .Values.resources }}
    - name: preload
      expression: variables.mode == "preload"
    - name: writerPath
      expression: '"/spec/initContainers/" + string(size(object.spec.?initContainers.orValue([])))'
    - name: sidecarPath
      expression: >-
        "/spec/{{ $home }}/" + string(size(object.spec.?{{ $home }}.orValue([]))
        {{- if .Values.native }} + (variables.preload ? 1 : 0){{ end }})
    - name: addedPaths
      expression: "[variables.sidecarPath] + (variables.preload ? [variables.writerPath] : [])"
    - name: ownerSuffix
      expression: '"-" + string(object.metadata.labels[?"pod-template-hash"].orValue("")) + "-"'
    - name: sidecarEnv
      expression: >-
        [{"name": "K8S_CONTAINER_NAME", "value": string(variables.container)}] +
        ("pod-template-hash" in object.metadata.labels &&
         string(object.metadata.?generateName.orValue("")).endsWith(variables.ownerSuffix)
         ? [{"name": "K8S_DEPLOYMENT_NAME", "value": string(object.metadata.generateName)
             .substring(0, size(object.metadata.generateName) - size(variables.ownerSuffix))}] : [])
        {{- if not .Values.native }} +
        (object.spec.restartPolicy == "Always" ? [] : [{"name": "SIDELIGHT_EXIT_WITH_JVM", "value": "true"}])
        {{- end }}
    - name: option
      expression: >-
        "{{ include "sidelight.agentOption" . }}" + (variables.sidecarUid == "" ? "{{ $imageUser }}" : variables.sidecarUid)
    - name: priorIndex
      expression: variables.application.?env.orValue([]).map(e, string(e.name)).lastIndexOf(variables.variable)
    # Options from a ConfigMap or a Secret are extended by expansion. The empty entry stands in if they are missing.
    - name: applicationEnv
      expression: >-
        variables.priorIndex < 0
        ? [{"op": "add", "at": "-", "value": variables.option}]
        : has(variables.application.env[variables.priorIndex].valueFrom)
        ? [{"op": "add", "at": string(variables.priorIndex), "value": ""},
           {"op": "add", "at": "-", "value": "$(" + variables.variable + ") " + variables.option}]
        : [{"op": "replace", "at": string(variables.priorIndex),
            "value": (string(variables.application.env[variables.priorIndex].?value.orValue("")) + " " + variables.option).trim()}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.index < 0 ? [] :
          variables.preload && variables.variable == "" ? [JSONPatch{op: "add",
            path: "/metadata/annotations/sidelight~1skipped", value: {{ include "sidelight.askForVariable" . | toJson }}}] :
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) +
          (has(object.spec.volumes) ? [] : [JSONPatch{op: "add", path: "/spec/volumes", value: []}]) +
          (variables.preload ? [JSONPatch{op: "add", path: variables.writerPath,
            value: {{ include "sidelight.cel" (include "sidelight.agentWriter" . | fromYaml) }}}] : []) +
          [
            {{- range include "sidelight.volumes" . | fromYamlArray }}
            JSONPatch{op: "add", path: "/spec/volumes/-", value: {{ include "sidelight.cel" . }}},
            {{- end }}
            {{- range $key, $value := include "sidelight.selector" . | fromYaml }}
            JSONPatch{op: "add", path: "/metadata/labels/{{ replace "/" "~1" $key }}", value: "{{ $value }}"},
            {{- end }}
            JSONPatch{op: "add", path: variables.sidecarPath,
              value: {{ include "sidelight.cel" (include "sidelight.sidecar" . | fromYaml) }}}
          ] +
          variables.sidecarEnv.map(entry, JSONPatch{op: "add", path: variables.sidecarPath + "/env/-", value: entry}) +
          variables.addedPaths.map(path, variables.sidecarUid != "",
            JSONPatch{op: "add", path: path + "/securityContext/runAsUser", value: int(variables.sidecarUid)}) +
          variables.addedPaths.map(path, variables.sidecarGid != "",
            JSONPatch{op: "add", path: path + "/securityContext/runAsGroup", value: int(variables.sidecarGid)}) +
          variables.addedPaths.map(path, variables.hasResources,
            JSONPatch{op: "add", path: path + "/resources", value: variables.resources}) +
          {{- if .Values.scrapeAnnotations }}
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: "add", path: "/metadata/annotations", value: {}}]) +
          {{- range $key, $value := include "sidelight.scrapeAnnotations" . | fromYaml }}
          ("prometheus.io/scrape" in variables.notes ? []
           : [JSONPatch{op: "add", path: "/metadata/annotations/{{ replace "/" "~1" $key }}", value: "{{ $value }}"}]) +
          {{- end }}
          {{- end }}
          (!variables.preload ? [JSONPatch{op: "add", path: "/spec/shareProcessNamespace", value: true}] :
            {{- range list "env" "volumeMounts" }}
            (has(variables.application.{{ . }}) ? []
             : [JSONPatch{op: "add", path: variables.applicationPath + "/{{ . }}", value: []}]) +
            {{- end }}
            [variables.applicationPath, variables.sidecarPath].map(path,
              JSONPatch{op: "add", path: path + "/volumeMounts/-", value: {{ $mount }}}) +
            [JSONPatch{op: "add", path: "/spec/volumes/-", value: {"name": dyn("sidelight-agent"), "emptyDir": dyn({})}}] +
            variables.applicationEnv.map(step, JSONPatch{op: step.op, path: variables.applicationPath + "/env/" + step.at,
              value: {"name": variables.variable, "value": step.value}}))
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "sidelight.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
{{- end }}
