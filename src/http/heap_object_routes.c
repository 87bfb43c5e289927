/* The instances of one class, and the paths to them. */
#include "base/clock.h"
#include "base/text.h"
#include "bytecode/bytes.h"
#include "daemon/lookup.h"
#include "http/heap_paths.h"
#include "http/json_reply.h"
#include "http/routes.h"

#include <string.h>

#define ORIGINS_TIMEOUT (2 * SECOND)

enum { USUAL_LIMIT = 20, STACK_DEPTH = 64 };

static char *signature_of(const char *name)
{
    static const char *const primitives[] = {
        "boolean", "byte", "char", "short", "int", "long", "float", "double", NULL
    };
    g_autofree char *element = g_strdelimit(g_strstrip(g_strdup(name)), ".", '/');
    GString *signature = g_string_new(NULL);
    for (; g_str_has_suffix(element, "[]"); g_string_append_c(signature, '['))
        element[strlen(element) - strlen("[]")] = '\0';
    int primitive = text_index(element, primitives);
    if (primitive >= 0)
        g_string_append_c(signature, "ZBCSIJFD"[primitive]);
    else
        g_string_append_printf(signature, "L%s;", element);
    return g_string_free(signature, FALSE);
}

/* Its leaf is the class. */
static json_t *describe_origin(StackId stack)
{
    json_t *frames = stack == NO_STACK ? json_null() : json_array();
    while (stack != NO_STACK && (stack = stack_caller(stack)) != NO_STACK && json_array_size(frames) < STACK_DEPTH)
        json_array_append_new(frames, stack_leaf(stack)->line
                                          ? json_sprintf("%s:%u", stack_leaf(stack)->name, stack_leaf(stack)->line)
                                          : json_string(stack_leaf(stack)->name));
    return frames;
}

static json_t *describe_instances(ByteReader reader, Target *target, Cancellation cancellation)
{
    query_catch_up(target, cancellation);
    target_ask(target, COMMAND_LIST_ORIGINS, ORIGINS_TIMEOUT, cancellation);
    g_auto(TargetStatus) status = target_status(target);
    json_t *objects = json_array();
    for (ListedInstance each; json_array_size(objects) < LISTING_LIMIT && take_copy(&reader, &each, sizeof each);) {
        StackId stack = status.origins
                            ? GPOINTER_TO_UINT(g_hash_table_lookup(status.origins, GSIZE_TO_POINTER(each.object_id)))
                            : NO_STACK;
        json_array_append_new(objects, json_pack("{sI so so}", "bytes", (json_int_t)(each.bytes & INT64_MAX), "length",
                                                 each.length < 0 ? json_null() : json_integer(each.length),
                                                 "allocated_by", describe_origin(stack)));
    }
    return objects;
}

Reply route_heap_objects(const Request *request, Target *target)
{
    const GArray *parameters = request->parameters;
    bool of_paths = parameters_get(parameters, "paths") != NULL, gc = false;
    const char *key = of_paths ? "paths" : "instances", *class = parameters_get(parameters, key);
    int64_t limit = USUAL_LIMIT;
    g_autoptr(GError) error = NULL;
    if (!parameters_check_names(parameters, (const char *const[]){ key, "gc", "limit", NULL }, &error) ||
        !parameters_parse_switch(parameters, "gc", &gc, &error) ||
        !parameters_parse_count(parameters, "limit", 1, LISTING_LIMIT, &limit, &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    g_auto(TargetStatus) status = target_status(target);
    if (!status.agent_requests && !query_fail_as_not_sampling(&status, &error))
        return reply_query_error(error);
    g_autoptr(GBytes) collected = gc ? agent_request(status.agent_requests, REQUEST_HEAP_HISTOGRAM,
                                                     &(uint64_t){ HEAP_COLLECT_FIRST }, NULL, 0, &error)
                                     : NULL;
    g_autofree char *signature = signature_of(class);
    uint64_t argument = (uint64_t)limit;
    g_autoptr(GBytes) reply =
        gc && !collected ? NULL
                         : agent_request(status.agent_requests, of_paths ? REQUEST_HEAP_PATHS : REQUEST_HEAP_INSTANCES,
                                         &argument, signature, strlen(signature), &error);
    if (!reply)
        return reply_error(HTTP_UNAVAILABLE, "JVM %d: %s", status.resource->pid, error->message);
    if (argument == NO_SUCH_CLASS)
        return reply_error(
            HTTP_NOT_FOUND,
            "JVM %d has no class \"%s\"; name it as `sidelight heap` does, as in shop.Cart$Line or byte[]",
            status.resource->pid, class);
    ByteReader reader = bytes_reader(reply);
    return reply_json(
        json_pack("{ss ss sb sI so}", "target", status.resource->id, "class", class, "collected_first", gc, "instances",
                  (json_int_t)(argument & INT64_MAX), of_paths ? "paths" : "objects",
                  of_paths ? heap_paths_describe(reader) : describe_instances(reader, target, request->cancellation)));
}
