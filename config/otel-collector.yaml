# otelcol --feature-gates=service.profilesSupport --config otel-collector.yaml   (version 0.148 or later)
# sidelight serve --otlp-endpoint http://127.0.0.1:4318
# Replace the file exporters with those of your backends.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP:-127.0.0.1:4318}
      grpc:
        endpoint: ${env:OTLP_GRPC:-127.0.0.1:4317}
exporters:
  file/profiles:
    path: profiles.pb
    format: proto
  file/metrics:
    path: metrics.pb
    format: proto
  file/traces:
    path: traces.pb
    format: proto
service:
  telemetry:
    metrics:
      level: none
  pipelines:
    profiles:
      receivers: [otlp]
      exporters: [file/profiles]
    metrics:
      receivers: [otlp]
      exporters: [file/metrics]
    traces:  # the application's own; with spans.enabled, the profiles link to them
      receivers: [otlp]
      exporters: [file/traces]
