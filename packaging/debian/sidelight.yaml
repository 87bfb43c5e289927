# The settings of sidelight.service. "man sidelight" lists them all. After a change: systemctl restart sidelight

# The service runs as root and reaches every user's JVMs, so its clients need this token.
http:
  token-file: /etc/sidelight/token
history:
  dir: /var/lib/sidelight/history

# To profile only some JVMs:
# match: shop

# To push:
# otlp:
#   endpoint: http://collector:4318
# spool:
#   dir: /var/lib/sidelight/spool
