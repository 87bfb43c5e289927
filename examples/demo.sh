#!/bin/bash
# Profiles a JVM that computes, allocates and waits for locks. Ends on Ctrl-C, or after $1 seconds.
set -euo pipefail
seconds=${1:-}
[[ $seconds =~ ^([1-9][0-9]*)?$ ]] || { echo "usage: ./run demo [SECONDS]" >&2; exit 2; }
tools=(/usr/lib/jvm/java-17-openjdk-*/bin)
[[ -x ${tools[0]}/javac ]] && PATH=${tools[0]}:$PATH
work=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
trap 'exit 0' INT TERM

javac -encoding UTF-8 -d "$work" workloads/java/*.java
java -Xmx256m -cp "$work" Truth >/dev/null < <(while printf '%s\n' 'cpu 2' 'alloc 1' 'lock 1'; do :; done 2>/dev/null) &
jvm=$!
started+=("$jvm")
port=6060
(: </dev/tcp/127.0.0.1/6060) 2>/dev/null && port=0
build/sidelight serve --pid "$jvm" --listen "127.0.0.1:$port" 2>"$work/log" &
started+=($!)
for _ in {1..300}; do
    grep -q ': profiling' "$work/log" && break
    sleep 0.1
done
grep -q ': profiling' "$work/log" || { cat "$work/log" >&2; exit 1; }
url=$(grep -o 'http://[0-9.:]*' "$work/log" | head -1)

SECONDS=0
first=$((${seconds:-4} < 4 ? ${seconds:-4} : 4))
echo "Sampling JVM $jvm for ${first}s"
curl --fail --silent --show-error --noproxy '*' "$url/debug/pprof/profile?seconds=$first&format=summary" | sed '/callees included/,$d'
cat <<END
CPU, as text    $url/debug/pprof/profile?from=-1m&format=summary
Allocations     $url/debug/pprof/allocs?format=summary
Locks           $url/debug/pprof/lock?format=summary
Their holders   $url/debug/pprof/holders?format=summary
What is wrong   build/sidelight diagnose $url
Flame graph     go tool pprof -http=: '$url/debug/pprof/profile?from=-1m'
Metrics         $url/metrics
END
[[ $seconds ]] || echo "Ctrl-C ends the demo."
while [[ -z $seconds ]] || ((SECONDS < seconds)); do
    sleep 0.2
done
