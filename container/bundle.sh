#!/bin/bash
# Builds the image's files under ROOT. /opt/sidelight has its own loader and libraries, so it runs in any other image.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/contents.sh
source packaging/contents.sh
root=$1
home=/opt/sidelight
build=$(mktemp -d)

# Meson runs programs that it links, so the loader must already be in its place.
loader=$(loader_of /bin/sh)
install -D -t "$home/lib" "$loader"
# Unlike RUNPATH, RPATH holds for the libraries' own needs too, and ranks above an application's LD_LIBRARY_PATH.
LDFLAGS="-Wl,--dynamic-linker=$home/lib/${loader##*/},--disable-new-dtags,-rpath,$home/lib" meson setup "$build"
ninja -C "$build" sidelight

install -D --strip -t "$root$home/bin" "$build/sidelight"
install -D -m 644 -t "$root/etc/ssl/certs" /etc/ssl/certs/ca-certificates.crt
install -D -m 644 -t "$root/etc" /etc/os-release
install -d "$root/var/lib/dpkg/status.d"
install -d -m 1777 "$root/tmp"
mapfile -t libraries < <(libraries_of "$build/sidelight")
install -D -t "$root$home/lib" "$loader" "${libraries[@]}"
# shellcheck disable=SC2046 # a list of words
for package in $(packages_of "${libraries[@]}" $(archives_of "$build")) ca-certificates; do
    credit "$root$home/share" "$package"
    # Scanners find the libraries' versions here.
    cp "$root$home/share/doc/$package/status" "$root/var/lib/dpkg/status.d/$package"
done
