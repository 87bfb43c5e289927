#!/bin/sh
# Prints C that embeds the file $1 as agent_library.
set -eu
printf '%s\n' '__asm__(".section .rodata\n.globl agent_library, agent_library_end\nagent_library:\n"'
od -An -v -tu1 "$1" | sed 's/^ *//; s/  */,/g; s/.*/".byte &\\n"/'
printf '%s\n' '"agent_library_end:\n.previous\n");'
