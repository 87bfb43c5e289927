# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $checkout and $extras, and reads $inputs
# What the tests of the image and the chart need.

kubernetes() {
    conda kubernetes "$1"
    shift
    micromamba install --quiet --yes --prefix "$extras/kubernetes" --channel conda-forge "$@"
}

# A Debian 12 with those packages, from this machine's own sources. It stands in for a registry's base image.
debian_base() {
    local sources=/etc/apt/sources.list.d/debian.sources
    [[ -e $sources ]] || sources=/etc/apt/sources.list
    mmdebstrap --quiet --variant=apt --include="$*" \
        --dpkgopt='path-exclude=/usr/lib/jvm/*/jmods/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        bookworm debian-base.tar "$sources"
}

inputs=()
provide kubernetes kubernetes 'kubernetes-server=1.34' 'kubernetes-client=1.34' kubernetes-helm etcd
if ((EUID == 0)); then
    provide debian-base.tar debian_base "$("$checkout/container/packages.sh")"
fi
