"""What the tests and the benchmarks share: starting JVMs, sidecars and backends, and reading what they make."""
