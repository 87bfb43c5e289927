#!/bin/sh
# compile_probe_class.sh JAVAC SOURCE OUTPUT: compiles for Java 8, where a class may join java.lang.
set -eu
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
"$1" -source 8 -target 8 -XDignore.symbol.file -nowarn -Xlint:-options -g:source -d "$classes" "$2"
cp "$classes"/java/lang/*.class "$3"
