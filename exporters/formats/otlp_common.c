#include "exporters/formats/otlp_common.h"

#include "base/attributes.h"

#include <string.h>

#define PID_KEY "process.pid"

Otlp__AnyValue *otlp_text(GPtrArray *scratch, const char *text)
{
    Otlp__AnyValue value = OTLP__ANY_VALUE__INIT;
    value.value_case = OTLP__ANY_VALUE__VALUE_TEXT;
    value.text = unconst(text);
    return scratch_copy(scratch, &value, sizeof value);
}

Otlp__KeyValue *otlp_attribute(GPtrArray *scratch, const char *key, const char *text)
{
    Otlp__KeyValue attribute = OTLP__KEY_VALUE__INIT;
    attribute.key = unconst(key);
    attribute.value = otlp_text(scratch, text);
    return scratch_copy(scratch, &attribute, sizeof attribute);
}

Otlp__Resource *otlp_resource(GPtrArray *scratch, const GArray *attributes, int pid)
{
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.attributes = scratch_zeros(scratch, (attributes->len + 1) * sizeof(void *));
    for (guint i = 0; i < attributes->len; i++) {
        const Attribute *attribute = &g_array_index(attributes, Attribute, i);
        if (strcmp(attribute->key, PID_KEY) != 0)
            resource.attributes[resource.n_attributes++] = otlp_attribute(scratch, attribute->key, attribute->value);
    }
    if (pid) {
        Otlp__KeyValue *attribute = resource.attributes[resource.n_attributes++] = otlp_attribute(scratch, PID_KEY, "");
        attribute->value->value_case = OTLP__ANY_VALUE__VALUE_INTEGER;
        attribute->value->integer = pid;
    }
    return scratch_copy(scratch, &resource, sizeof resource);
}

Otlp__Scope *otlp_scope(GPtrArray *scratch)
{
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = unconst("sidelight");
    scope.version = unconst(SIDELIGHT_VERSION);
    return scratch_copy(scratch, &scope, sizeof scope);
}
