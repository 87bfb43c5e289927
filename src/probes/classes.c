#include "probes/classes.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "bytecode/rewriter.h"
#include "model/java_names.h"
#include "probes/intrinsics.h"
#include "probes/patterns.h"

#define QUICK_CHANGE (15 * SECOND)

enum { NOTE_LIMIT = 50, QUICK_CHANGE_LIMIT = 5 };

typedef struct {
    uint64_t id;
    char *internal_name, *name;
    ClassFile *file;        /* kept, since the JVM loses a copy of it at each fetch */
    GArray *keys;           /* of the probes that it is to have */
    GBytes *planned;        /* until it has been staged */
    uint64_t plan, applied; /* hashes of the keys; 0 for none */
    int64_t stale_at;
    int quick_changes;
    bool examined, listed;
} Class;

struct Classes {
    AgentRequests *agent_requests;
    ProbeRegistry *registry;
    GHashTable *by_id;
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
    g_free(class->internal_name);
    g_free(class->name);
    g_free(class);
}

Classes *classes_create(AgentRequests *agent_requests, ProbeRegistry *registry)
{
    return g_memdup2(
        &(Classes){ agent_requests, registry, g_hash_table_new_full(NULL, NULL, NULL, class_destroy), false },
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

static void note_class(ProbeRegistry *registry, const Class *class, const char *why)
{
    LOCK_SCOPE(&registry->mutex);
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeSet *set = registry->sets->pdata[i];
        g_autoptr(GString) patterns = g_string_new(NULL);
        g_autofree char *signature = g_strconcat("L", class->internal_name, ";", NULL);
        patterns_append_classes(patterns, set->spec.patterns);
        for (size_t at = 0; set->active && at < patterns->len; at += strlen(patterns->str + at) + 1)
            if (text_matches(patterns->str + at, signature))
                note_refusal(set, class->name, why);
    }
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
    note_class(classes->registry, class, why);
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
}

/* Beside an agent that writes other bytes each time, changing a class makes it stale, without end. */
static void forget_stale(Classes *classes, Class *class)
{
    int64_t now = clock_now();
    class->quick_changes = now - class->stale_at < QUICK_CHANGE ? class->quick_changes + 1 : 0;
    class->stale_at = now;
    note_gap(classes->registry, class);
    if (class->quick_changes >= QUICK_CHANGE_LIMIT && class->keys->len > 0)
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

static GString *class_patterns(ProbeRegistry *registry)
{
    LOCK_SCOPE(&registry->mutex);
    GString *patterns = g_string_new(NULL);
    for (guint i = 0; i < registry->sets->len; i++)
        if (((const ProbeSet *)registry->sets->pdata[i])->active)
            patterns_append_classes(patterns, ((const ProbeSet *)registry->sets->pdata[i])->spec.patterns);
    return patterns;
}

bool classes_list(Classes *classes, bool *overflowed, GError **error)
{
    g_autoptr(GString) patterns = class_patterns(classes->registry);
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
        note_class(classes->registry, class, error->message);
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

static void rewrite(Classes *classes, Class *class)
{
    LOCK_SCOPE(&classes->registry->mutex);
    guint count = class->file->methods->len;
    g_autofree uint32_t *keys = g_new0(uint32_t, count + 1);
    g_autofree const char **refusals = g_new0(const char *, count + 1);
    choose_keys(classes, class, keys);
    class->planned = rewriter_add_probes(class->file, keys, refusals);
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
        if (class->file || fetch(classes, class))
            rewrite(classes, class);
        class->plan = class->keys->len ? text_hash(0, class->keys->data, class->keys->len * sizeof(uint32_t)) | 1 : 0;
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
