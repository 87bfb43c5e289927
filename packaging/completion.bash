# shellcheck shell=bash
# Commands, options, formats and events come from the program itself, so they are those of the installed version.

_sidelight_commands() {
    "$1" --help | sed -nE 's/^  sidelight ([a-z]+) .*/\1/p; s/.*ACTION is //p' | sed 's/,//g; s/ or / /'
}

_sidelight_jvms() {
    echo jps
    grep -lsx java /proc/[0-9]*/comm | cut -d / -f 3
}

# Prints the choices for the option in that line of the help. Fails if it takes a file's name.
_sidelight_values() {
    local program=$1 line=$2
    case $line in
    *' FILE '* | *-file\ * | *-dir\ *) return 1 ;;
    *'--event '*) "$program" list | sed -nE 's/^  ([a-z-]+)$/\1/p' ;;
    *'--events '*) "$program" list | sed -nE '/itimer/d; s/^  ([a-z-]+)$/\1/p' ;;
    *'--output '*) sed -E 's/.*FORMAT//; s/\([^)]*\)|\[=N\]|,| or / /g' <<<"$line" ;;
    *'--state '*) echo runnable native blocked waiting ;;
    *'--group '*) echo method class package ;;
    *'--cstack '*) echo fp dwarf vm no ;;
    *'--scale '*) echo time total ;;
    *'--pid '*) _sidelight_jvms | grep -vx jps ;;
    esac
}

_sidelight() {
    local program=${1/#\~/$HOME} word=$2 option=$3 command=collect help line='' words='' head=''
    COMPREPLY=()
    # Bash splits --option=value into three words.
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} =~ ^[a-z]+$ ]] && command=${COMP_WORDS[1]}
    help=$("$program" "$command" --help 2>/dev/null) || return
    # The actions have no help of their own.
    if [[ $help != "  sidelight $command "* ]]; then
        command=collect
        help=$("$program" collect --help)
    fi
    [[ $command =~ ^(serve|run)$ ]] && help+=$'\n  --config FILE '
    [[ $option =~ ^--?[a-zA-Z][a-z-]*$ ]] && line=$(grep -E "^ +(-., )?${option}[, ]" <<<"$help")

    if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *' -- '* && $command == run ]]; then
        [[ $option == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- "$word")
        compopt -o default 2>/dev/null
        return 0
    elif [[ $line =~ --[a-z-]+\ [A-Z]+\  || ($line == '  --'* && $line != *'(false)') ]]; then
        words=$(_sidelight_values "$program" "$line") || compopt -o default 2>/dev/null
        head=${word%"${word##*,}"}
    elif [[ $word == -* ]]; then
        words="--help --version $(sed -nE 's/^ +((-.), )?(--[a-z-]+).*/\2 \3/p' <<<"$help")"
        [[ $command == serve ]] && words+=' --check'
    else
        case $command in
        collect | trace | heap | memory | requests | diagnose | pauses) words=$(_sidelight_jvms) ;;
        report) compopt -o default 2>/dev/null ;;
        agent) compopt -o dirnames 2>/dev/null ;;
        esac
        ((COMP_CWORD == 1)) && words+=" $(_sidelight_commands "$program")"
    fi
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$words" -- "${word#"$head"}")
}

complete -F _sidelight sidelight
