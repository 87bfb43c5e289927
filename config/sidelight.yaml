# sidelight serve --config sidelight.yaml
# Every key is optional. docs/settings.md lists them all.
listen: 127.0.0.1:6060
match: ^checkout.*\.jar$
events: [cpu, wall, alloc, lock, live]
window: 10s
cpu:
  interval: 10ms
alloc.interval: 512KiB
max-depth: 2048
history:
  duration: 6h
  memory: 16MiB
service:
  name: checkout
  version: "1.10"
labels:
  team: payments
otlp:
  endpoint: http://127.0.0.1:4318
  signals: [profiles, metrics]
