#!/bin/sh
# embed.sh NAME FILE...: prints C that embeds the files, one after the other, for EMBEDDED(NAME) of embedded.h.
set -eu
name=$1
shift
printf '%s\n' "__asm__(\".section .rodata\\n.globl $name, ${name}_end\\n$name:\\n\""
od -An -v -tu1 "$@" | sed 's/^ *//; s/  */,/g; s/.*/".byte &\\n"/'
printf '%s\n' "\"${name}_end:\\n.byte 0\\n.previous\\n\");"
