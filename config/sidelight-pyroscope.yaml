# sidelight serve --config sidelight-pyroscope.yaml
# Pyroscope itself needs no settings for this.
pyroscope:
  url: http://127.0.0.1:4040
  # tenant: team-a
  # username: "123456"
  # password-file: /var/run/secrets/pyroscope/password
spool:
  dir: /var/tmp/sidelight-spool
