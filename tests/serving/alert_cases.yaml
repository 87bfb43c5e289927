# promtool test rules alert_cases.yaml
rule_files:
  - ../../config/alerts.yaml
evaluation_interval: 1m
tests:
  - name: a healthy sidecar raises nothing
    interval: 1m
    input_series:
      - { series: 'sidelight_target_info{pid="1",service_name="a",state="profiling"}', values: 1x30 }
      - { series: 'sidelight_target_info{pid="2",service_name="b",state="exited"}', values: 1x30 }
      - { series: 'sidelight_last_window_timestamp_seconds{pid="1",service_name="a"}', values: 0+60x30 }
      - { series: 'sidelight_last_window_timestamp_seconds{pid="2",service_name="b"}', values: 0x30 }
      - { series: 'sidelight_samples_total{service_name="a"}', values: 0+6000x30 }
      - { series: 'sidelight_samples_dropped_total{service_name="a"}', values: 0+1x30 }
      - { series: 'sidelight_exports_total{backend="otlp",signal="profiles",outcome="sent"}', values: 0+6x30 }
      - { series: 'sidelight_exports_total{backend="otlp",signal="profiles",outcome="dropped"}', values: 0x30 }
      - { series: 'sidelight_export_queue_bytes{backend="otlp",signal="profiles"}', values: 100x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="sidelight"}', values: 0x30 }
      - { series: 'sidelight_target_info{pid="1",service_name="stuck",state="profiling"}', values: 1x30 }
      - { series: 'sidelight_target_info{pid="2",service_name="refused",state="refused"}', values: 1x30 }
      - { series: 'sidelight_last_window_timestamp_seconds{pid="1",service_name="stuck"}', values: 60x30 }
      - { series: 'sidelight_samples_total{service_name="a"}', values: 0+6000x30 }
      - { series: 'sidelight_samples_dropped_total{service_name="a"}', values: 0+600x30 }
      - { series: 'sidelight_exports_total{backend="otlp",signal="profiles",outcome="sent"}', values: 6x30 }
      - { series: 'sidelight_export_queue_bytes{backend="otlp",signal="profiles"}', values: 0+100x30 }
      - { series: 'sidelight_exports_total{backend="pyroscope",signal="profiles",outcome="rejected"}', values: 0+1x30 }
    promql_expr_test:
      - expr: count by (alertname, service_name, backend) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="SidelightDown"}', value: 1 }
          - { labels: '{alertname="SidelightStoppedProfiling",service_name="stuck"}', value: 1 }
          - { labels: '{alertname="SidelightStoppedProfiling",service_name="refused"}', value: 1 }
          - { labels: '{alertname="SidelightDroppingSamples",service_name="a"}', value: 1 }
          - { labels: '{alertname="SidelightStoppedDelivering",backend="otlp"}', value: 1 }
          - { labels: '{alertname="SidelightDroppingExports",backend="pyroscope"}', value: 1 }
  - name: findings raise alerts, and a brief one only if it is a deadlock
    interval: 1m
    input_series:
      - { series: 'sidelight_finding_active{service_name="a",kind="deadlock"}', values: 0x29 1 }
      - { series: 'sidelight_finding_active{service_name="a",kind="gc_pauses"}', values: 0x27 1x2 }
      - { series: 'sidelight_finding_active{service_name="a",kind="heap_leak"}', values: 1x30 }
      - { series: 'sidelight_finding_active{service_name="a",kind="near_memory_limit"}', values: 1x30 }
      - { series: 'sidelight_finding_active{service_name="a",kind="pinning"}', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="JvmDeadlocked",kind="deadlock"}', value: 1 }
          - { labels: '{alertname="JvmNearMemoryLimit",kind="near_memory_limit"}', value: 1 }
          - { labels: '{alertname="JvmFinding",kind="heap_leak"}', value: 1 }
