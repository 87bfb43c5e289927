#!/bin/bash
# Installs, outside the checkout, the heavy programs that some tests need. What is already there is kept.
set -euo pipefail
shopt -s nullglob
checkout=$(cd "$(dirname "$0")/.." && pwd)
extras=${XDG_CACHE_HOME:-$HOME/.cache}/sidelight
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

# Unpacks packages of a Debian release in ARCHITECTURE-RELEASE.
# apt gets a state of its own, so the host's dpkg never hears of them.
debian_root() {
    local architecture=$1 release=$2 root=$1-$2 state=$extras/apt mirror package link
    shift 2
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

go_build() {
    local go=go
    if ! go version 2>/dev/null | grep -qE 'go1\.(2[6-9]|[3-9][0-9])'; then
        [[ -x $extras/go/bin/go ]] || conda go 'go>=1.26'
        go=$extras/go/bin/go
    fi
    (cd "$checkout/harness/collector" && CGO_ENABLED=0 "$go" build -buildvcs=false -o "$extras/$1" "$2")
}

workload_jars() {
    mvn --quiet --batch-mode --file "$checkout/workloads/$1/pom.xml" dependency:copy-dependencies -DoutputDirectory="$extras/$1"
}

old_otel() {
    mkdir old-otel
    for part in api context sdk-common sdk-trace; do
        maven "old-otel/$part.jar" "io.opentelemetry:opentelemetry-$part:$1"
    done
    for part in api-metrics semconv; do
        maven "old-otel/$part.jar" "io.opentelemetry:opentelemetry-$part:$1-alpha"
    done
}

inputs=()
provide h2.jar maven h2.jar com.h2database:h2:2.2.224
provide sources.jar maven sources.jar org.apache.commons:commons-math3:3.6.1:jar:sources
provide async-profiler.jar maven async-profiler.jar tools.profiler:async-profiler:4.6
provide opentelemetry-javaagent.jar maven opentelemetry-javaagent.jar io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0
for version in 8 11 21 25; do
    provide "jdk$version" conda "jdk$version" "openjdk=$version"
done
for part in common flightrecorder; do
    provide "jmc-$part.jar" maven "jmc-$part.jar" "org.openjdk.jmc:$part:9.1.1"
done
provide old-otel old_otel 1.5.0
for part in buffer common; do
    provide "netty-$part.jar" maven "netty-$part.jar" "io.netty:netty-$part:4.2.21.Final"
done
provide lz4.jar maven lz4.jar org.lz4:lz4-java:1.8.0
provide pprof go_build pprof cmd/pprof
for workload in spring kafka service; do
    inputs=("$checkout/workloads/$workload/pom.xml")
    provide "$workload" workload_jars "$workload"
done
inputs=("$checkout"/harness/collector/*)
provide otelcol go_build otelcol .
for part in "$checkout"/harness/extras.d/*.sh; do
    inputs=("$part")
    # shellcheck source=/dev/null
    source "$part"
done
