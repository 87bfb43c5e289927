apiVersion: v2
name: sidelight
description: Adds a continuous JVM profiler to pods, as a sidecar with no privileges
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [jvm, profiling, pprof, opentelemetry]
