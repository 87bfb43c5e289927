# docs/chart.md explains each value.

image:
  repository: sidelight
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent

# A pod's annotations sidelight/mode, sidelight/variable, sidelight/uid and sidelight/gid win over these four.
mode: attach # or preload
# Preload mode needs one that neither the image nor envFrom sets, for its -agentpath:
variable: null # _JAVA_OPTIONS, JAVA_TOOL_OPTIONS or JDK_JAVA_OPTIONS
uid: null # the application's, where its pod does not say
gid: null

native: true # false for clusters before 1.29
omitSeccompProfile: false # true for OpenShift's anyuid, which refuses a pod that names one
port: 6060
exposeProfiles: false # true lets whoever can reach the pod read them with no token

# Those of docs/settings.md, such as {otlp: {endpoint: "http://collector:4318"}}.
settings: {}
env: []

# Each is {name: SECRET, key: KEY}, in the pod's namespace: token, tlsCert, tlsKey, otlpHeaders, otlpCa, otlpCert,
# otlpKey, pyroscopePassword, pyroscopeCa.
secrets: {}

# A Guaranteed pod gets the limits as its requests, and a BestEffort pod gets neither.
resources:
  requests:
    cpu: 20m
    memory: 32Mi
  limits:
    cpu: 200m
    memory: 96Mi

nameLabel: app.kubernetes.io/name
versionLabel: app.kubernetes.io/version
clusterName: ""

scrapeAnnotations: false

injection:
  enabled: false
  namespaceSelector: {}

patch:
  workload: "" # a manifest, for helm template --set-file

podMonitor:
  enabled: false
  labels: {}
  namespaceSelector: {}
  endpoint: {}

networkPolicy:
  enabled: false
  from: []
  podsAreIsolated: null # whether other policies already limit the pods' ingress

demo:
  enabled: false
  image: "" # any JDK of version 11 or later
