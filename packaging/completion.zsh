#compdef sidelight
# Commands, options, formats and events come from the program itself, so they are those of the installed version.

local -i dashes=$words[(i)--]
if [[ $words[2] == run ]] && ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi

local program=${~words[1]} command=collect line name value
local -a verbs jvms events specs lines match mbegin mend
lines=(${(f)"$($program --help 2>/dev/null)"})
verbs=(${${${(M)lines:#  sidelight [a-z]*}#  sidelight }%% *})
events=(${=${(M)${(f)"$($program list 2>/dev/null)"}:#  [a-z-]##}})
jvms=(${${${(f)"$(grep -lsx java /proc/<->/comm)"}#/proc/}%/comm})
if ((CURRENT > 2 && $verbs[(Ie)$words[2]])); then
    command=$words[2]
    shift words
    ((CURRENT--))
fi
((CURRENT == 2)) && [[ $command == collect ]] || verbs=()
verbs+=(${=${${${(M)lines:#*ACTION is *}#*ACTION is }//(,| or )/ }})

for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
    [[ $line == (#b)\ ##((-?),\ |)(--[a-z-]##)(\ [A-Z]##\ |)\ ##(*) ]] || continue
    case $match[3] in
    --event | --events) value=":event:_sequence compadd - $events" ;;
    --output) value=":format:(${match[5]//(\([^\)]#\)|\[=N\]|,| or )/ })" ;;
    --file | --base | *-file | *-dir) value=':file:_files' ;;
    *) [[ -n $match[4] || ($line == '  --'* && $line != *'(false)') ]] && value=':value: ' || value= ;;
    esac
    for name in $match[2] $match[3]${value:+=}; do
        specs+=("*${name}[${match[5]//[\[\]]/}]$value")
    done
done

case $command in
collect) specs+=("*:action or JVM:($verbs jps $jvms)") ;;
trace | heap | memory | requests | diagnose | pauses) specs+=("*:JVM:(jps $jvms)") ;;
report) specs+=('*:profile:_files') ;;
serve) specs+=('--config=:file:_files' --check) ;;
run) specs+=('--config=:file:_files') ;;
agent) specs+=(':directory:_files -/') ;;
esac
_arguments -S --help --version $specs
