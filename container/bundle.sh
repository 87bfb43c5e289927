#!/bin/bash
# Builds the image's files under ROOT. /opt/sidelight has its own loader and libraries, so it runs in any other image.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$1
home=/opt/sidelight
build=$(mktemp -d)

needed_files() {
    ldd "$1" | grep -oE '/[^ ]+ \(' | cut -d ' ' -f 1
}

# Scanners find the libraries' versions in status.d.
credit() {
    local package
    package=$(dpkg-query --search "*/$(basename "$(realpath "$1")")" | cut -d : -f 1 | head -1)
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root$home/share/doc/$package/copyright"
    dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
}

# Meson runs programs that it links, so the loader must already be in its place.
loader=$(needed_files /bin/sh | grep /ld-)
install -D -t "$home/lib" "$loader"
# Unlike RUNPATH, RPATH holds for the libraries' own needs too, and ranks above an application's LD_LIBRARY_PATH.
LDFLAGS="-Wl,--dynamic-linker=$home/lib/${loader##*/},--disable-new-dtags,-rpath,$home/lib" meson setup "$build"
ninja -C "$build" sidelight

install -D --strip -t "$root$home/bin" "$build/sidelight"
install -D -m 644 -t "$root/etc/ssl/certs" /etc/ssl/certs/ca-certificates.crt
install -D -m 644 -t "$root/etc" /etc/os-release
install -D -m 644 -t "$root$home/share/common-licenses" /usr/share/common-licenses/*
install -d "$root/var/lib/dpkg/status.d"
install -d -m 1777 "$root/tmp"
for library in "$loader" $(needed_files "$build/sidelight" | grep -v /ld-); do
    install -D -t "$root$home/lib" "$library"
    credit "$library"
done
credit /usr/sbin/update-ca-certificates
