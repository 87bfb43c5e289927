# shellcheck shell=bash
# async-profiler's reader of flight recordings.
provide jfr-converter.jar maven jfr-converter.jar tools.profiler:jfr-converter:4.5
