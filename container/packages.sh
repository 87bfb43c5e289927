#!/bin/sh
# Prints the Debian 12 packages that building the image needs: those that ./run builds with, and the CA certificates.
set -eu
sed -n '/^build_packages=(/,/)/p' "$(dirname "$0")/../run" | sed "s/^build_packages=(//; s/)//; s/|[^']*//g" |
    xargs echo ca-certificates
