#include "cli/target_name.h"

#include "attach/finder.h"
#include "attach/launch.h"
#include "base/error.h"
#include "store/database.h"

#include <string.h>

typedef struct {
    const char *name;
    Process found;
    int count;
    GString *matching, *others;
} NameSearch;

bool target_name_is_url(const char *name)
{
    return g_str_has_prefix(name, "http://") || g_str_has_prefix(name, "https://");
}

static bool is_called(const Launch *launch, const char *name)
{
    const char *dot = strrchr(launch->name, '.'), *slash = strrchr(name, '/');
    if (strcmp(name, "jps") == 0 || strcmp(launch->name, launch->is_jar && slash ? slash + 1 : name) == 0)
        return true;
    if (!dot)
        return false;
    return launch->is_jar ? strlen(name) == (size_t)(dot - launch->name) && g_str_has_prefix(launch->name, name)
                          : strcmp(dot + 1, name) == 0;
}

static void consider(Process process, void *context)
{
    NameSearch *search = context;
    g_autoptr(Launch) launch = launch_read(&process);
    bool matches = is_called(launch, search->name);
    GString *list = matches ? search->matching : search->others;
    g_string_append_printf(list, "%s%d (%s)", list->len ? ", " : "", process.pid, launch->name);
    if (matches && search->count++ == 0)
        search->found = process;
    else
        process_close(&process);
}

bool target_name_open(const char *name, Process *process, GError **error)
{
    gint64 pid;
    if (g_ascii_string_to_signed(name, 10, 1, INT32_MAX, &pid, NULL))
        return process_open(process, (int)pid) ||
               fail(error, "there is no process %s; give a JVM's pid, and not the id of one of its threads", name);
    g_autoptr(GString) matching = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    NameSearch search = { name, { .directory = -1 }, 0, matching, others };
    const Settings every_jvm = { 0 };
    Finder *finder = finder_create(&every_jvm, consider, &search);
    finder_scan(finder);
    finder_destroy(finder);
    *process = search.found;
    if (search.count == 1)
        return true;
    process_close(process);
    if (search.count > 1)
        return fail(error, "\"%s\" could be any of %s; give a pid", name, matching->str);
    g_string_prepend(
        others, others->len ? "; there are: "
                            : ", and none can be seen from here; for one in another container, give its sidecar's URL");
    return fail_with_code(error, TARGET_NAME_ERROR, TARGET_NAME_UNKNOWN,
                          "\"%s\" is no command, and no JVM is called that%s", name, others->str);
}

bool target_name_is_history(const char *name)
{
    g_autofree char *path = g_build_filename(name, DATABASE_FILE, NULL);
    /* A bare word may also be a JVM's name, and a directory that may not be read hides its files. */
    return g_file_test(path, G_FILE_TEST_EXISTS) || (strchr(name, '/') && g_file_test(name, G_FILE_TEST_IS_DIR));
}
