# shellcheck shell=bash
# What the program is made of, read from the build. The image, the tarball and the .deb share this.

# install_as BUILD DIRECTORY: what "meson install" puts under the build's prefix, stripped.
install_as() {
    local program
    meson install -C "$1" --quiet --no-rebuild --strip --destdir "$2.staged"
    program=$(find "$2.staged" -path '*/bin/sidelight')
    mv "${program%/bin/sidelight}" "$2"
    rm -rf "$2.staged"
}

needed_files() {
    ldd "$1" | grep -oE '/[^ ]+ \(' | cut -d ' ' -f 1
}

loader_of() {
    needed_files "$1" | grep /ld-
}

libraries_of() {
    needed_files "$1" | grep -v /ld-
}

# The system's static libraries in the program of that build directory.
archives_of() {
    local word
    for word in $(ninja -C "$1" -t commands sidelight | tail -1); do
        case $word in
        /*.a) echo "$word" ;;
        -l*) [[ $(cc -print-file-name="lib${word#-l}.so") == /* ]] || cc -print-file-name="lib${word#-l}.a" ;;
        esac
    done
}

packages_of() {
    local file
    for file; do
        # dpkg may know a file of /usr/lib by its path in /lib.
        file=$(realpath "$file")
        dpkg-query --search "*${file#/usr}" | cut -d : -f 1 | head -1
    done | sort -u
}

# credit DIRECTORY PACKAGE... copies the licences, and notes the versions.
credit() {
    local directory=$1 package
    shift
    for package; do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$directory/doc/$package/copyright"
        dpkg-query --status "$package" >"$directory/doc/$package/status"
    done
    install -D -m 644 -t "$directory/common-licenses" /usr/share/common-licenses/*
}
