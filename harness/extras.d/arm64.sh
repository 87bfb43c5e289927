# shellcheck shell=bash disable=SC2154 # extras.sh sets $extras
# What tests/attach/test_arm64.py and tests/attach/test_portability.py need.

provide arm64-bookworm debian_root arm64 bookworm openjdk-17-jre-headless libc6-dev libcurl4-gnutls-dev libelf-dev \
    libglib2.0-dev libgnutls28-dev libjansson-dev libmicrohttpd-dev libprotobuf-c-dev libunwind-dev libyaml-dev \
    libiberty-dev liblzma-dev libminizip-dev libsqlite3-dev musl-dev zlib1g-dev
# Its libraries sign their return addresses.
provide arm64-trixie debian_root arm64 trixie openjdk-21-jre-headless openjdk-25-jre-headless
provide glibc-x86_64 conda glibc-x86_64 sysroot_linux-64=2.17
provide glibc-aarch64 conda glibc-aarch64 sysroot_linux-aarch64=2.17
