#!/bin/bash
# deb.sh BUILD OUTPUT: makes a package for this release of this distribution.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=packaging/contents.sh
source "$here/contents.sh"
build=$1 output=$2
version=$("$build/sidelight" --version | cut -d ' ' -f 2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/sidelight

install_as "$build" "$root/usr"
gzip -9n "$root/usr/share/man/man1/sidelight.1"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
install -D -m 644 -t "$root/usr/lib/systemd/system" "$here/debian/sidelight.service"
install -D -m 644 -t "$root/etc/sidelight" "$here/debian/sidelight.yaml"
install -D -m 644 -t "$root/DEBIAN" "$here/debian/conffiles"
install -t "$root/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
# shellcheck disable=SC2046 # a list of words
for package in $(packages_of $(archives_of "$build")); do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/sidelight/copyright.$package"
done

cp "$here/debian/control" "$work/debian"
# dpkg-gencontrol reads the version from a changelog.
printf 'sidelight (%s) stable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
    "$version" "$(sed -n 's/^Maintainer: //p' "$here/debian/control")" "$(date --rfc-email)" >"$work/debian/changelog"
(cd "$work" && dpkg-shlibdeps --warnings=0 "$root/usr/bin/sidelight" && dpkg-gencontrol -P"$root")

package=$output/sidelight_${version}_$(dpkg --print-architecture).deb
mkdir -p "$output"
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
