#!/bin/sh
# Installs what the base lacks, so that a base that has it all needs no network.
set -eu
packages=$("$(dirname "$0")/packages.sh")
# shellcheck disable=SC2086 # a list of words
if ! dpkg-query --status $packages >/dev/null 2>&1; then
    # Slim images lack it, and the JDK's package fails without it.
    mkdir -p /usr/share/man/man1
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi
