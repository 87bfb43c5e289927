# shellcheck shell=bash disable=SC2154 # extras.sh sets $extras
# The JDKs that conda-forge lacks.

# They need a newer C library than this machine's, so their programs are pointed at the one that came with them.
unstable_jdks() {
    local root=$extras/amd64-unstable program
    local libraries=$root/usr/lib/x86_64-linux-gnu
    debian_root amd64 unstable "$@"
    for program in "$root"/usr/lib/jvm/java-*-openjdk-amd64/{bin/*,lib/jspawnhelper}; do
        patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
        patchelf --force-rpath --set-rpath "\$ORIGIN/../lib:$libraries" "$program"
    done
}

provide amd64-unstable unstable_jdks openjdk-26-jdk-headless openjdk-27-jdk-headless
