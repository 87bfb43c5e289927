#!/bin/bash
# tarball.sh BUILD OUTPUT: packs the program with its loader and its libraries, so that it runs from any directory.
set -euo pipefail
umask 022
# shellcheck source=packaging/contents.sh
source "$(dirname "$0")/contents.sh"
build=$1 output=$2
name=sidelight-$("$build/sidelight" --version | cut -d ' ' -f 2)-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
home=$work/$name

log=$(ninja -C "$build" packaging/launcher 2>&1) || { echo "$log" >&2; exit 1; }
install_as "$build" "$home"
mv "$home/bin" "$home/libexec"
install -D --strip "$build/packaging/launcher" "$home/bin/sidelight"
install -D "$(loader_of "$build/sidelight")" "$home/lib/sidelight"
mapfile -t libraries < <(libraries_of "$build/sidelight")
install -m 644 -t "$home/lib" "${libraries[@]}"
# shellcheck disable=SC2046 # lists of words
credit "$home/share" $(packages_of "${libraries[@]}" $(archives_of "$build"))

mkdir -p "$output"
tar --create --gzip --owner=0 --group=0 --sort=name --file "$output/$name.tar.gz" --directory "$work" "$name"
echo "$output/$name.tar.gz"
