#include "http/heap_paths.h"

#include "agent/protocol.h"
#include "base/text.h"
#include "hotspot/names.h"

enum { LONGEST_CHAIN = 64 };

/* By JVMTI's kinds of reference. */
static const char *root_name(uint32_t kind)
{
    enum { JNI_GLOBAL = 21, MONITOR = 23, STACK_LOCAL, JNI_LOCAL, THREAD };
    return kind == JNI_GLOBAL                         ? "[JNI global]"
           : kind == STACK_LOCAL || kind == JNI_LOCAL ? "[local variable]"
           : kind == THREAD                           ? "[thread]"
           : kind == MONITOR                          ? "[held monitor]"
                                                      : "[the JVM]";
}

static json_t *describe_chain(ByteReader *reader, uint64_t links)
{
    json_t *chain = links ? json_array() : json_pack("[s]", "[not traced]");
    for (PathLink link; links-- > 0 && take_copy(reader, &link, sizeof link);) {
        ByteReader signature = take_bytes(reader, link.signature_bytes), field = take_bytes(reader, link.field_bytes);
        g_autofree char *class = bytes_left(signature)
                                     ? class_name_from_signature((const char *)signature.at, bytes_left(signature))
                                     : g_strdup(link.root ? root_name(link.root) : "[unknown class]");
        g_autofree char *name = bytes_left(field) ? text_from_java((const char *)field.at, bytes_left(field)) : NULL;
        g_autofree char *text = g_strjoin(".", class, name, NULL);
        if (link.is_after_gap)
            json_array_append_new(chain, json_string("..."));
        json_array_append_new(chain, json_string(text));
    }
    return chain;
}

json_t *heap_paths_describe(ByteReader reader)
{
    json_t *paths = json_array();
    for (CountedPath path; json_array_size(paths) < LISTING_LIMIT && take_copy(&reader, &path, sizeof path);)
        json_array_append_new(paths, json_pack("{sI so}", "instances", (json_int_t)(path.instances & INT64_MAX),
                                               "chain", describe_chain(&reader, MIN(path.links, LONGEST_CHAIN))));
    return paths;
}
