# shellcheck shell=bash disable=SC2154 # extras.sh sets $extras
# What tests/test_arm64.py and tests/test_portability.py need.

# Unpacks arm64 packages of a Debian release. apt gets a state of its own, so the host's dpkg never hears of them.
arm64_root() {
    local release=$1 root=arm64-$1 state=$extras/arm64-apt mirror package link
    shift
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Debug::NoLocking=1 -o Dir::Cache="$state" -o Dir::State::Lists="$state/lists"
        -o Dir::State::status="$state/status" -o Dir::Etc::SourceList="$state/list" -o Dir::Etc::SourceParts=-)
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" >&2; exit 1; }
    rm -rf "$state"
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$root/usr/lib"
    touch "$state/status"
    echo "deb [target=Packages] $mirror $release main" >"$state/list"
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends "$@" >/dev/null
    ln --symbolic usr/lib "$root/lib"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$root"
    done
    rm -rf "$state"
    # An absolute link would lead to the host's files.
    find "$root" -type l -lname '/*' | while read -r link; do
        ln --symbolic --force --no-dereference --relative "$root$(readlink "$link")" "$link"
    done
}

provide arm64-bookworm arm64_root bookworm openjdk-17-jre-headless libc6-dev libcurl4-gnutls-dev libelf-dev \
    libglib2.0-dev libgnutls28-dev libjansson-dev libmicrohttpd-dev libprotobuf-c-dev libunwind-dev libyaml-dev \
    musl-dev zlib1g-dev
# Its libraries sign their return addresses.
provide arm64-trixie arm64_root trixie openjdk-21-jre-headless openjdk-25-jre-headless
provide glibc-x86_64 conda glibc-x86_64 sysroot_linux-64=2.17
provide glibc-aarch64 conda glibc-aarch64 sysroot_linux-aarch64=2.17
