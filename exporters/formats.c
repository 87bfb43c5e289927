#include "exporters/formats.h"

const Format formats[] = {
    { "pprof", "application/octet-stream", pprof_encode },
    { "otlp", "application/x-protobuf", otlp_encode },
    { "summary", "text/plain; charset=utf-8", summary_encode },
    { "collapsed", "text/plain; charset=utf-8", collapsed_encode },
    { 0 },
};
