#!/bin/sh
# manual.sh PROGRAM TEMPLATE: prints the man page. A line @COMMAND@ becomes the options in that command's help.
set -eu
program=$(realpath "$1")
version=$("$program" --version)

list_options() {
    help=$("$program" "$1" --help)
    printf '%s\n' "$help" | sed -nE '/^ +-/ {
        s/\\/\\e/g
        s/^ +((-., )?--[a-z-]+) ([A-Z]+)  +/.TP\n\\fB\1\\fR \\fI\3\\fR\n\\\&/
        s/^ +((-., )?--[a-z-]+) +/.TP\n\\fB\1\\fR\n\\\&/
        s/-/\\-/g
        p
    }'
}

while IFS= read -r line; do
    case $line in
    @*@) list_options "$(printf %s "$line" | tr -d @)" ;;
    .TH*) printf '%s "" "%s"\n' "$line" "$version" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$2"
