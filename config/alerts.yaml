groups:
  - name: sidelight
    rules:
      - alert: SidelightStoppedProfiling
        # Raise the 300 seconds if window plus rest is longer.
        expr: |
          max by (job, instance, service_name) (sidelight_target_info{state=~"refused|attaching"})
          or max by (job, instance, service_name) (
            sidelight_target_info{state="profiling"}
            and on (job, instance, pid) (time() - sidelight_last_window_timestamp_seconds > 300)
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} is not being profiled; /api/v1/targets says why."
      - alert: SidelightDown
        expr: up{job="sidelight"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The sidecar at {{ $labels.instance }} does not answer, so its JVMs are not being profiled."
      - alert: SidelightStoppedDelivering
        expr: |
          sum by (job, instance, backend, signal) (increase(sidelight_exports_total{outcome="sent"}[10m])) == 0
          and (
            sum by (job, instance, backend, signal) (sidelight_export_queue_bytes) > 0
            or sum by (job, instance, backend, signal) (increase(sidelight_exports_total{outcome!="sent"}[10m])) > 0
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No {{ $labels.signal }} reach {{ $labels.backend }}; the sidecar's log has the backend's words."
      - alert: SidelightDroppingSamples
        expr: |
          sum by (job, instance, service_name) (rate(sidelight_samples_dropped_total[5m]))
          > 0.01 * sum by (job, instance, service_name) (rate(sidelight_samples_total[5m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Stacks of {{ $labels.service_name }} are being dropped; raise frame-buffer or the sidecar's CPU limit."
      - alert: SidelightDroppingExports
        expr: sum by (job, instance, backend, signal) (increase(sidelight_exports_total{outcome!="sent"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Some {{ $labels.signal }} for {{ $labels.backend }} were rejected, dropped or too old."
  - name: jvm
    rules:
      - alert: JvmDeadlocked
        expr: sidelight_finding_active{kind="deadlock"} == 1
        labels:
          severity: critical
        annotations:
          summary: "Threads of {{ $labels.service_name }} are deadlocked; `sidelight diagnose` names them."
      - alert: JvmNearMemoryLimit
        expr: sidelight_finding_active{kind="near_memory_limit"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} is near its memory limit; `sidelight diagnose` says what has grown."
      - alert: JvmFinding
        expr: sidelight_finding_active{kind!~"deadlock|near_memory_limit"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} has {{ $labels.kind }}; `sidelight diagnose` names the code."
