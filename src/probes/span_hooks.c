#include "probes/span_hooks.h"

#include "base/text.h"
#include "bytecode/span_class.h"
#include "probes/patterns.h"

typedef struct {
    SpanHooks *hooks;
    const ClassFile *original;
    const HookedClass *hooked;
    char *class_name, *endpoint; /* encoded as in the class file */
    bool *chosen;
    bool found[HOOK_LIMIT];
} Rewrite;

static const HookedClass *find_hooked(const SpanHooks *hooks, uint64_t id)
{
    return g_hash_table_lookup(hooks->hooked, GSIZE_TO_POINTER(id));
}

bool span_hooks_want(const SpanHooks *hooks, uint64_t id, const char *signature)
{
    return find_hooked(hooks, id) || (hooks->methods && patterns_reach_class(hooks->methods, signature));
}

void span_hooks_note_refusal(SpanHooks *hooks, uint64_t id, const char *name, const char *why)
{
    char **problem = find_hooked(hooks, id) ? &hooks->tracer_problem : &hooks->method_problem;
    if (!*problem)
        *problem = g_strdup_printf("%s cannot be changed: %s", name, why);
}

static void choose_hook(guint index, Insertion *insertion, void *context)
{
    Rewrite *rewrite = context;
    for (int i = 0; i < HOOK_LIMIT; i++) {
        if (hook_fits(&rewrite->hooked->hooks[i], class_file_method(rewrite->original, index))) {
            *insertion = hook_insertion(rewrite->hooks->tracer, &rewrite->hooked->hooks[i]);
            rewrite->found[i] = rewrite->chosen[index] = true;
        }
    }
}

/* No handler can cover all of a constructor, so its request might never end. A bridge only passes a call on. */
static void choose_listed(guint index, Insertion *insertion, void *context)
{
    Rewrite *rewrite = context;
    const ClassMethod *method = class_file_method(rewrite->original, index);
    if (*method->name == '<' || (method->access & ACCESS_BRIDGE) || !method->code.at || method->intrinsic)
        return;
    g_free(rewrite->endpoint);
    rewrite->endpoint = g_strconcat(rewrite->class_name, ".", method->name, NULL);
    g_autofree char *name = text_from_java(rewrite->endpoint, strlen(rewrite->endpoint));
    if ((rewrite->chosen[index] = patterns_choose(rewrite->hooks->methods, name)))
        *insertion = span_class_insertion(rewrite->endpoint);
}

static void note_method(const Rewrite *rewrite, uint64_t id, const char *method, const char *why)
{
    g_autofree char *encoded = g_strconcat(rewrite->class_name, ".", method, NULL);
    g_autofree char *name = text_from_java(encoded, strlen(encoded));
    span_hooks_note_refusal(rewrite->hooks, id, name, why);
}

GBytes *span_hooks_add(SpanHooks *hooks, uint64_t id, const ClassFile *original, GBytes *probed)
{
    const HookedClass *hooked = find_hooked(hooks, id);
    g_autoptr(ClassFile) file = hooked || hooks->methods ? class_file_parse(probed, NULL) : NULL;
    if (!file)
        return NULL;
    g_autofree char *class_name = g_strdelimit(class_file_own_name(original), "/", '.');
    g_autofree const char **refusals = g_new0(const char *, file->methods->len + 1);
    g_autofree bool *chosen = g_new0(bool, file->methods->len + 1);
    Rewrite rewrite = { hooks, original, hooked, class_name, .chosen = chosen };
    g_autoptr(GBytes) rewritten = rewriter_insert(file, hooked ? choose_hook : choose_listed, &rewrite, refusals);
    g_free(rewrite.endpoint);
    bool changed = false;
    for (guint i = 0; i < file->methods->len; i++) {
        if (refusals[i])
            note_method(&rewrite, id, class_file_method(file, i)->name, refusals[i]);
        changed = changed || (chosen[i] && !refusals[i]);
    }
    for (int i = 0; hooked && i < HOOK_LIMIT; i++)
        if (hooked->hooks[i].method && !rewrite.found[i])
            note_method(&rewrite, id, hooked->hooks[i].method, "this version has no such method");
    hooks->has_methods |= changed && !hooked;
    return changed ? g_steal_pointer(&rewritten) : NULL;
}
