/* otlp_common.h: the messages that OTLP's signals share. All memory comes from scratch. Pure functions. */
#pragma once
#include "base/packing.h"
#include "otlp_common.pb-c.h"

Otlp__AnyValue *otlp_text(GPtrArray *scratch, const char *text);
Otlp__KeyValue *otlp_attribute(GPtrArray *scratch, const char *key, const char *text);
/* pid is 0 for none. */
Otlp__Resource *otlp_resource(GPtrArray *scratch, const GArray *attributes, int pid);
Otlp__Scope *otlp_scope(GPtrArray *scratch);
