#include "probes/classes.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "model/java_names.h"
#include "probes/intrinsics.h"
#include "probes/patterns.h"

#define QUICK_CHANGE (15 * SECOND)

enum { NOTE_LIMIT = 50, QUICK_CHANGE_LIMIT = 5 };

typedef struct {
    uint64_t id;
    char *signature, *internal_name, *name;
    ClassFile *file;        /* kept, since the JVM loses a copy of it at each fetch */
    GArray *keys;           /* of the probes that it is to have */
    GBytes *planned;        /* until it has been staged */
    uint64_t plan, applied; /* hashes of the files; 0 for its own */
    int64_t stale_at;
    int quick_changes;
    bool examined, listed;
    bool is_given_up; /* so it gets no span hooks any more */
} Class;

struct Classes {
    AgentRequests *agent_requests;
    ProbeRegistry *registry;
    SpanHooks *hooks;
    GHashTable *by_id;
    const GString *watched;
    bool over_limit;
};

static void forget_file(Class *class)
{
    g_clear_pointer(&class->file, class_file_destroy);
}

static void class_destroy(void *data)
{
    Class *class = data;
    forget_file(class);
    g_clear_pointer(&class->planned, g_bytes_unref);
    g_array_unref(class->keys);
    g_free(class->signature);
    g_free(class->internal_name);
    g_free(class->name);
    g_free(class);
}

Classes *classes_create(AgentRequests *agent_requests, ProbeRegistry *registry, SpanHooks *hooks)
{
    return g_memdup2(
        &(Classes){ agent_requests, registry, hooks, g_hash_table_new_full(NULL, NULL, NULL, class_destroy) },
        sizeof(Classes));
}

void classes_destroy(Classes *classes)
{
    g_hash_table_unref(classes->by_id);
    g_free(classes);
}

void classes_invalidate(Classes *classes)
{
    g_autoptr(GList) all = g_hash_table_get_values(classes->by_id);
    for (const GList *link = all; link; link = link->next)
        ((Class *)link->data)->examined = false;
}

/* Another agent's new code has no probes until the class has been fetched again. */
static void note_gap(ProbeRegistry *registry, const Class *class)
{
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < class->keys->len; i++) {
        const char *method = registry->probes[g_array_index(class->keys, uint32_t, i) % PROBE_SLOTS].method;
        for (guint s = 0; method && s < registry->sets->len; s++)
            if (probe_set_active_result(registry->sets->pdata[s], method))
                probe_set_note(registry->sets->pdata[s], "another agent has changed %s, so some calls may be missing",
                               class->name);
    }
}

/* Only these notes are limited, so that they cannot crowd out a warning. */
static void note_refusal(ProbeSet *set, const char *name, const char *why)
{
    if (set->notes->len < NOTE_LIMIT)
        probe_set_note_refusal(set, name, why);
    else
        probe_set_note(set, "further methods or classes cannot be probed");
}

static bool set_reaches(const ProbeSet *set, const Class *class)
{
    return set->active && patterns_reach_class(set->spec.patterns, class->signature);
}

static void note_class(Classes *classes, const Class *class, const char *why)
{
    if (span_hooks_want(classes->hooks, class->id, class->signature))
        span_hooks_note_refusal(classes->hooks, class->id, class->name, why);
    ProbeRegistry *registry = classes->registry;
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < registry->sets->len; i++)
        if (set_reaches(registry->sets->pdata[i], class))
            note_refusal(registry->sets->pdata[i], class->name, why);
}

static bool is_wanted(Classes *classes, const Class *class)
{
    LOCK_SCOPE(&classes->registry->mutex);
    bool wanted = span_hooks_want(classes->hooks, class->id, class->signature);
    for (guint i = 0; i < classes->registry->sets->len && !wanted; i++)
        wanted = set_reaches(classes->registry->sets->pdata[i], class);
    return wanted;
}

static bool stage(Classes *classes, const Class *class, GBytes *file, GError **error)
{
    g_autoptr(GBytes) reply =
        agent_request(classes->agent_requests, REQUEST_STAGE_CLASS, &(uint64_t){ class->id },
                      file ? g_bytes_get_data(file, NULL) : NULL, file ? g_bytes_get_size(file) : 0, error);
    return reply != NULL;
}

static void give_up(Classes *classes, Class *class, const char *why)
{
    stage(classes, class, NULL, NULL);
    note_class(classes, class, why);
    ProbeRegistry *registry = classes->registry;
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < class->keys->len; i++) {
        const char *method = registry->probes[g_array_index(class->keys, uint32_t, i) % PROBE_SLOTS].method;
        for (guint s = 0; s < registry->sets->len; s++) {
            ProbeResult *result = probe_set_active_result(registry->sets->pdata[s], method);
            if (result)
                result->removal = g_strdup(why);
        }
    }
    g_array_set_size(class->keys, 0);
    class->plan = 0;
    class->is_given_up = true;
}

/* Beside an agent that writes other bytes each time, changing a class makes it stale, without end. */
static void forget_stale(Classes *classes, Class *class)
{
    int64_t now = clock_now();
    class->quick_changes = now - class->stale_at < QUICK_CHANGE ? class->quick_changes + 1 : 0;
    class->stale_at = now;
    note_gap(classes->registry, class);
    classes->hooks->had_gap |= class->applied && span_hooks_want(classes->hooks, class->id, class->signature);
    if (class->quick_changes >= QUICK_CHANGE_LIMIT && class->plan)
        give_up(classes, class, "another agent keeps changing its class");
    forget_file(class);
    class->examined = false;
    class->applied = 0;
}

static void take_listed(Classes *classes, ListedClass listed, ByteReader signature)
{
    Class *class = g_hash_table_lookup(classes->by_id, GSIZE_TO_POINTER(listed.id));
    if (!class && bytes_left(signature) > strlen("L;")) {
        class = g_new0(Class, 1);
        class->id = listed.id;
        class->internal_name = text_from_java((const char *)signature.at + 1, bytes_left(signature) - strlen("L;"));
        class->signature = g_strconcat("L", class->internal_name, ";", NULL);
        class->name = g_strdelimit(g_strdup(class->internal_name), "/", '.');
        class->keys = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(classes->by_id, GSIZE_TO_POINTER(listed.id), class);
    }
    if (class && listed.stale)
        forget_stale(classes, class);
    if (class)
        class->listed = true;
}

static gboolean has_gone(G_GNUC_UNUSED void *id, void *data, G_GNUC_UNUSED void *context)
{
    Class *class = data;
    bool listed = class->listed;
    class->listed = false;
    return !listed;
}

void classes_watch(Classes *classes, const GString *patterns)
{
    classes->watched = patterns;
}

static GString *class_patterns(const Classes *classes)
{
    GString *patterns = g_string_new(NULL);
    if (classes->watched)
        g_string_append_len(patterns, classes->watched->str, (gssize)classes->watched->len);
    if (classes->hooks->methods)
        patterns_append_classes(patterns, classes->hooks->methods);
    ProbeRegistry *registry = classes->registry;
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < registry->sets->len; i++)
        if (((const ProbeSet *)registry->sets->pdata[i])->active)
            patterns_append_classes(patterns, ((const ProbeSet *)registry->sets->pdata[i])->spec.patterns);
    return patterns;
}

bool classes_list(Classes *classes, bool *overflowed, GError **error)
{
    g_autoptr(GString) patterns = class_patterns(classes);
    uint64_t left_out = 0;
    g_autoptr(GBytes) reply =
        agent_request(classes->agent_requests, REQUEST_LIST_CLASSES, &left_out, patterns->str, patterns->len, error);
    if (!reply)
        return false;
    *overflowed = left_out > 0;
    ByteReader reader = bytes_reader(reply);
    for (ListedClass listed;
         take_copy(&reader, &listed, sizeof listed) && g_hash_table_size(classes->by_id) < 2 * CHANGED_CLASS_LIMIT;)
        take_listed(classes, listed, take_bytes(&reader, listed.signature_bytes));
    g_hash_table_foreach_remove(classes->by_id, has_gone, NULL);
    return true;
}

/* A wildcard takes in hundreds of these, and a note on each would crowd out those that matter. */
static void note_dependency(ProbeRegistry *registry, const Class *class)
{
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeSet *set = registry->sets->pdata[i];
        for (char **pattern = set->spec.patterns; set->active && *pattern; pattern++) {
            if (!patterns_name_class(*pattern, class->name))
                continue;
            if (strcspn(*pattern, "*") > strlen(class->name))
                note_refusal(set, class->name, "probes, or the JVM's own workings, depend on it");
            else
                probe_set_note(set, "the classes that probes, or the JVM's own workings, depend on are left out");
        }
    }
}

static bool fetch(Classes *classes, Class *class)
{
    if (probe_class_depends_on(class->internal_name)) {
        note_dependency(classes->registry, class);
        return false;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes =
        agent_request(classes->agent_requests, REQUEST_FETCH_CLASS, &(uint64_t){ class->id }, NULL, 0, &error);
    class->file = bytes ? class_file_parse(bytes, &error) : NULL;
    if (class->file)
        intrinsics_mark(class->file, class->name);
    else
        note_class(classes, class, error->message);
    return class->file != NULL;
}

static bool is_overloaded(const ClassFile *file, const ClassMethod *method)
{
    for (guint i = 0; i < file->methods->len; i++) {
        const ClassMethod *other = class_file_method(file, i);
        if (other != method && !(other->access & ACCESS_BRIDGE) && strcmp(other->name, method->name) == 0)
            return true;
    }
    return false;
}

/* Adds the sets that want a method. Returns its name, with its parameters if others have that name too, or NULL. */
static char *find_sets_for_method(const ProbeRegistry *registry, const Class *class, const ClassMethod *method,
                                  GPtrArray *sets)
{
    /* A bridge only passes a call on, and an initialiser has run. */
    if ((method->access & ACCESS_BRIDGE) || strcmp(method->name, "<clinit>") == 0)
        return NULL;
    g_autofree char *own_name = text_from_java(method->name, strlen(method->name));
    g_autofree char *plain = g_strconcat(class->name, ".", own_name, NULL);
    g_autoptr(GString) name = NULL;
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeSet *set = registry->sets->pdata[i];
        if (!set->active || !patterns_choose(set->spec.patterns, plain))
            continue;
        if (!name) {
            g_autofree char *descriptor = text_from_java(method->descriptor, strlen(method->descriptor));
            java_name_append_parameters(name = g_string_new(plain),
                                        is_overloaded(class->file, method) ? descriptor : "", false);
        }
        const ProbeResult *result = g_hash_table_lookup(set->by_method, name->str);
        if (!result || !result->removal)
            g_ptr_array_add(sets, set);
    }
    return sets->len > 0 ? g_string_free(g_steal_pointer(&name), FALSE) : NULL;
}

static void choose_keys(Classes *classes, const Class *class, uint32_t *keys)
{
    ProbeRegistry *registry = classes->registry;
    for (guint i = 0; i < class->file->methods->len; i++) {
        g_autoptr(GPtrArray) sets = g_ptr_array_new();
        g_autofree char *name = find_sets_for_method(registry, class, class_file_method(class->file, i), sets);
        bool has_code = class_file_method(class->file, i)->code.at != NULL;
        bool room = name && (g_hash_table_size(registry->by_method) < PROBED_METHOD_LIMIT ||
                             g_hash_table_contains(registry->by_method, name));
        keys[i] = name && !has_code ? UINT32_MAX : room ? probe_registry_key_for(registry, name) : 0;
        classes->over_limit |= name && !keys[i];
    }
}

static void add_probes(Classes *classes, Class *class)
{
    LOCK_SCOPE(&classes->registry->mutex);
    guint count = class->file->methods->len;
    g_autofree uint32_t *keys = g_new0(uint32_t, count + 1);
    g_autofree const char **refusals = g_new0(const char *, count + 1);
    choose_keys(classes, class, keys);
    class->planned = probe_class_add_calls(class->file, keys, refusals);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GPtrArray) sets = g_ptr_array_new();
        g_autofree char *name =
            keys[i] ? find_sets_for_method(classes->registry, class, class_file_method(class->file, i), sets) : NULL;
        for (guint s = 0; s < sets->len; s++) {
            if (refusals[i])
                note_refusal(sets->pdata[s], name, refusals[i]);
            else
                probe_set_add_method(sets->pdata[s], name, strlen(class->name));
        }
        if (name && !refusals[i])
            g_array_append_val(class->keys, keys[i]);
    }
}

/* Returns whether anything has been added. */
static bool rewrite(Classes *classes, Class *class)
{
    add_probes(classes, class);
    GBytes *hooked = class->is_given_up ? NULL : span_hooks_add(classes->hooks, class->id, class->file, class->planned);
    if (hooked) {
        g_bytes_unref(class->planned);
        class->planned = hooked;
    }
    return hooked || class->keys->len > 0;
}

bool classes_plan(Classes *classes)
{
    classes->over_limit = false;
    g_autoptr(GList) all = g_hash_table_get_values(classes->by_id);
    for (const GList *link = all; link; link = link->next) {
        Class *class = link->data;
        if (class->examined || (classes->over_limit && !class->file))
            continue;
        class->examined = true;
        g_array_set_size(class->keys, 0);
        g_clear_pointer(&class->planned, g_bytes_unref);
        bool changes = (class->file || (is_wanted(classes, class) && fetch(classes, class))) && rewrite(classes, class);
        class->plan =
            changes ? text_hash(0, g_bytes_get_data(class->planned, NULL), g_bytes_get_size(class->planned)) | 1 : 0;
        if (!class->plan || class->plan == class->applied)
            g_clear_pointer(&class->planned, g_bytes_unref);
    }
    return !classes->over_limit;
}

/* One pause changes them all. If the JVM refuses, the halves are tried, to find the class that it objects to. */
static bool change(Classes *classes, Class **changed, guint count, GError **error)
{
    g_autofree uint64_t *ids = g_new(uint64_t, count);
    for (guint i = 0; i < count; i++)
        ids[i] = changed[i]->id;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) reply = agent_request(classes->agent_requests, REQUEST_CHANGE_CLASSES, &(uint64_t){ 0 }, ids,
                                            count * sizeof *ids, &problem);
    if (!reply && problem->domain != AGENT_REQUEST_ERROR) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    if (!reply && count > 1)
        return change(classes, changed, count / 2, error) &&
               change(classes, changed + count / 2, count - count / 2, error);
    if (!reply)
        give_up(classes, *changed, problem->message);
    for (guint i = 0; i < count; i++)
        changed[i]->applied = changed[i]->plan;
    return true;
}

static void sweep(ProbeRegistry *registry, const GList *all)
{
    LOCK_SCOPE(&registry->mutex);
    probe_registry_drain(registry);
    for (int slot = 0; slot < PROBE_SLOTS; slot++)
        registry->probes[slot].in_use = false;
    for (; all; all = all->next) {
        const GArray *keys = ((const Class *)all->data)->keys;
        for (guint i = 0; i < keys->len; i++)
            registry->probes[g_array_index(keys, uint32_t, i) % PROBE_SLOTS].in_use = true;
    }
    probe_registry_sweep(registry);
}

bool classes_apply(Classes *classes, GError **error)
{
    g_autoptr(GList) all = g_hash_table_get_values(classes->by_id);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    sweep(classes->registry, all);
    for (const GList *link = all; link; link = link->next) {
        Class *class = link->data;
        g_autoptr(GBytes) file = g_steal_pointer(&class->planned);
        if (class->plan == class->applied)
            continue;
        if (!stage(classes, class, file, error))
            return false;
        g_ptr_array_add(changed, class);
    }
    return changed->len == 0 || change(classes, (Class **)changed->pdata, changed->len, error);
}

GArray *classes_named(const Classes *classes, const char *name)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GList) all = g_hash_table_get_values(classes->by_id);
    for (const GList *link = all; link; link = link->next)
        if (strcmp(((const Class *)link->data)->internal_name, name) == 0)
            g_array_append_val(ids, ((const Class *)link->data)->id);
    return ids;
}

const ClassFile *classes_original(Classes *classes, uint64_t id)
{
    Class *class = g_hash_table_lookup(classes->by_id, GSIZE_TO_POINTER(id));
    return class && (class->file || fetch(classes, class)) ? class->file : NULL;
}
