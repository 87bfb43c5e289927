sources += files(
  'body.c', 'call_paths.c', 'collapsed.c', 'flat.c', 'formats.c', 'html.c', 'jfr.c', 'jfr_types.c', 'json.c',
  'line_table.c', 'method_table.c', 'otlp_common.c', 'otlp_metrics.c', 'otlp_profiles.c', 'pprof.c', 'probe_flow.c',
  'probe_table.c', 'prometheus.c', 'report_text.c', 'summary.c', 'svg.c', 'threads.c', 'traces.c', 'waits_text.c',
)
