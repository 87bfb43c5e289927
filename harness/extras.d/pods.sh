# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $checkout and $extras, and reads $inputs
# What the tests of the image and the chart need.

kubernetes() {
    conda kubernetes "$1"
    shift
    micromamba install --quiet --yes --prefix "$extras/kubernetes" --channel conda-forge "$@"
}

# It stands in for a registry's base image.
debian_base() {
    debian_12 debian-base.tar --include="$*" --dpkgopt='path-exclude=/usr/lib/jvm/*/jmods/*'
}

inputs=()
provide kubernetes kubernetes 'kubernetes-server=1.34' 'kubernetes-client=1.34' kubernetes-helm etcd
if ((EUID == 0)); then
    provide debian-base.tar debian_base "$("$checkout/container/packages.sh")"
fi
