#!/bin/bash
# Installs, outside the checkout, the heavy programs that some tests need. What is already there is kept.
# The arguments name the files that say what to install; the default is all of extras.d.
set -euo pipefail
shopt -s nullglob
checkout=$(cd "$(dirname "$0")/.." && pwd)
extras=${XDG_CACHE_HOME:-$HOME/.cache}/sidelight
(($#)) || set -- "$checkout"/harness/extras.d/*.sh
mapfile -t parts < <(realpath "$@")
mkdir -p "$extras"
cd "$extras"

# Runs the command unless NAME was made by that very command from those inputs.
provide() {
    local name=$1 stamp
    shift
    stamp="$* $(cat "${inputs[@]}" </dev/null | sha256sum)"
    [[ -e $name && $(cat "$name.done" 2>/dev/null) == "$stamp" ]] && return
    echo "Installing $name"
    rm -rf "${extras:?}/$name" "$name.done"
    "$@"
    echo "$stamp" >"$name.done"
}

conda() {
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed for $2: see https://mamba.readthedocs.io" >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$extras/$1" --channel conda-forge "$2"
}

maven() {
    mvn --quiet --batch-mode dependency:copy -Dartifact="$2" -DoutputDirectory="$extras/download"
    mv "$extras"/download/*.jar "$1"
}

# debian_root_at DIRECTORY ARCHITECTURE RELEASE PACKAGE... unpacks packages of a Debian release.
# apt gets a state of its own, so the host's dpkg never hears of them.
debian_root_at() {
    local root=$1 architecture=$2 release=$3 state=$extras/$1.apt mirror package link
    shift 3
    local apt=(apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 -o Dir::Cache="$state"
        -o Dir::State::Lists="$state/lists"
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

debian_root() {
    debian_root_at "$1-$2" "$@"
}

# debian_12 TARGET [OPTION...] installs a Debian 12, from this machine's own sources.
debian_12() {
    local sources=/etc/apt/sources.list.d/debian.sources
    [[ -e $sources ]] || sources=/etc/apt/sources.list
    mmdebstrap --quiet --variant=apt --dpkgopt='path-exclude=/usr/share/locale/*' "${@:2}" bookworm "$1" "$sources"
}

# go_build_in MODULE NAME [FLAG...] PACKAGE builds a program of the module in harness/MODULE.
go_build_in() {
    local go=go
    if ! go version 2>/dev/null | grep -qE 'go1\.(2[6-9]|[3-9][0-9])'; then
        [[ -x $extras/go/bin/go ]] || conda go 'go>=1.26'
        go=$extras/go/bin/go
    fi
    (cd "$checkout/harness/$1" && CGO_ENABLED=0 "$go" build -buildvcs=false -o "$extras/$2" "${@:3}")
}

go_build() {
    go_build_in collector "$@"
}

for part in "${parts[@]}"; do
    inputs=("$part")
    # shellcheck source=/dev/null
    source "$part"
done
