# parca --config-path parca.yaml
# Parca's default paths and intervals fit. With several JVMs behind one sidecar, each sample has a pid label.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data
scrape_configs:
  - job_name: sidelight
    # Parca would make a series of each request's ids.
    params:
      ids: [none]
    static_configs:
      - targets: ["127.0.0.1:6060"]
