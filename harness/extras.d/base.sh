# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $checkout and $extras, and reads $inputs
# The JDKs, jars and Go programs that the tests of many areas use.

workload_jars() {
    mvn --quiet --batch-mode --file "$checkout/workloads/$1/pom.xml" dependency:copy-dependencies -DoutputDirectory="$extras/$1"
}

old_otel() {
    mkdir old-otel
    for part in api context sdk-common sdk-trace; do
        maven "old-otel/$part.jar" "io.opentelemetry:opentelemetry-$part:$1"
    done
    for part in api-metrics semconv; do
        maven "old-otel/$part.jar" "io.opentelemetry:opentelemetry-$part:$1-alpha"
    done
}

inputs=()
provide h2.jar maven h2.jar com.h2database:h2:2.2.224
provide sources.jar maven sources.jar org.apache.commons:commons-math3:3.6.1:jar:sources
provide async-profiler.jar maven async-profiler.jar tools.profiler:async-profiler:4.6
provide opentelemetry-javaagent.jar maven opentelemetry-javaagent.jar io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0
for version in 8 11 21 25; do
    provide "jdk$version" conda "jdk$version" "openjdk=$version"
done
for part in common flightrecorder; do
    provide "jmc-$part.jar" maven "jmc-$part.jar" "org.openjdk.jmc:$part:9.1.1"
done
provide old-otel old_otel 1.5.0
for part in buffer common; do
    provide "netty-$part.jar" maven "netty-$part.jar" "io.netty:netty-$part:4.2.21.Final"
done
provide lz4.jar maven lz4.jar org.lz4:lz4-java:1.8.0
provide pprof go_build pprof cmd/pprof
for workload in spring kafka service; do
    inputs=("$checkout/workloads/$workload/pom.xml")
    provide "$workload" workload_jars "$workload"
done
inputs=("$checkout"/harness/collector/*.*)
provide otelcol go_build otelcol .
