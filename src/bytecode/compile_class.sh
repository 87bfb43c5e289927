#!/bin/sh
# compile_class.sh JAVAC OUTPUT SOURCE...: compiles for Java 8, where a class may join java.lang, and keeps the class
# that the output is named after.
set -eu
javac=$1 output=$2
shift 2
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
"$javac" -source 8 -target 8 -XDignore.symbol.file -nowarn -Xlint:-options -g:source -d "$classes" "$@"
find "$classes" -name "$(basename "$output")" -exec cp {} "$output" ';'
