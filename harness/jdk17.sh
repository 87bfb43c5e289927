# shellcheck shell=bash
# For extras.sh, on a Debian that offers no JDK 17: that of Debian 12, which runs on the newer libraries.

provide jdk17 debian_root_at jdk17 "$(dpkg --print-architecture)" bookworm openjdk-17-jdk-headless
