#include "attach/application.h"

#include "attach/java_settings.h"
#include "attach/jvm_files.h"
#include "base/text.h"

#include <string.h>

#define MANIFEST "META-INF/MANIFEST.MF"
#define SPRING_NAME "spring.application.name"

enum { CLASS_PATH_LIMIT = 1024, NAME_LIMIT = 200 };

typedef struct {
    const Launch *launch;
    JvmFiles files;
} Search;

/* Takes the name. One with a placeholder that nobody has filled in names no application. */
static char *if_usable(char *name)
{
    if (name && (!*name || *name == '@' || strstr(name, "${")))
        g_clear_pointer(&name, g_free);
    return name;
}

/* What follows the prefix in the application's last argument that has it, or NULL. */
static const char *argument_with(const Launch *launch, const char *prefix)
{
    for (guint i = launch->arguments->len; i-- > 0;)
        if (g_str_has_prefix(launch->arguments->pdata[i], prefix))
            return (const char *)launch->arguments->pdata[i] + strlen(prefix);
    return NULL;
}

static char *argument_after(const Launch *launch, const char *word)
{
    for (guint i = 0; i + 1 < launch->arguments->len; i++)
        if (g_str_equal(launch->arguments->pdata[i], word))
            return *(const char *)launch->arguments->pdata[i + 1] == '-' ? NULL
                                                                         : g_strdup(launch->arguments->pdata[i + 1]);
    return NULL;
}

/* Servers also take their properties among their own arguments. */
static const char *property(const Launch *launch, const char *key)
{
    g_autofree char *prefix = g_strconcat("-D", key, "=", NULL);
    const char *value = argument_with(launch, prefix);
    return value ? value : launch_option(launch, prefix);
}

/* As a property, or else as the variable that Spring and Quarkus take for it. */
static char *given_at_start(const Search *search, const char *key)
{
    g_auto(GStrv) environment = process_read_strings(search->files.process, "environ");
    g_autofree char *variable = g_strdelimit(g_ascii_strup(key, -1), ".", '_');
    const char *value = property(search->launch, key);
    return if_usable(g_strdup(value ? value : g_environ_getenv(environment, variable)));
}

static GPtrArray *class_path_of(Search *search)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) parts = g_strsplit(search->launch->class_path, ":", CLASS_PATH_LIMIT);
    for (char **part = parts; *part && entries->len < CLASS_PATH_LIMIT; part++) {
        if (!g_str_has_suffix(*part, "*")) {
            g_ptr_array_add(entries, g_strdup(**part ? *part : "."));
            continue;
        }
        g_autofree char *directory = g_path_get_dirname(*part);
        g_auto(GStrv) names = jvm_files_list(&search->files, directory);
        for (char **name = names; *name && entries->len < CLASS_PATH_LIMIT; name++)
            if (g_str_has_suffix(*name, ".jar"))
                g_ptr_array_add(entries, g_build_filename(directory, *name, NULL));
    }
    return entries;
}

static char *from_manifest(Search *search, const char *container, const char *key)
{
    g_autoptr(GString) manifest = jvm_files_read(&search->files, container, MANIFEST);
    return if_usable(manifest_value(manifest, key));
}

/* shop for lib/shop-1.2.jar, shop##3.war and shop/, so that it stays the same from release to release. */
static char *archive_stem(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    g_autoptr(GRegex) tail = g_regex_new("(?<=.)(?:##|-[0-9]+(?:[-.]|$)|\\.[jwe]ar$).*", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(tail, file, -1, 0, "", 0, NULL);
}

static char *from_spring_files(Search *search, const char *container, const char *directory)
{
    static const char *const files[] = {
        "config/application.properties", "config/application.yml", "config/application.yaml",
        "application.properties",        "application.yml",        "application.yaml",
    };
    char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(files) && !name; i++) {
        g_autofree char *path = g_strconcat(directory, files[i], NULL);
        g_autoptr(GString) text = jvm_files_read(&search->files, container, path);
        name = (g_str_has_suffix(path, ".properties") ? properties_value : yaml_value)(text, SPRING_NAME);
    }
    return if_usable(name);
}

/* What a jar or a war calls itself, packed or not. */
static char *own_name(Search *search, const char *container)
{
    static const char *const class_directories[] = { "BOOT-INF/classes/", "WEB-INF/classes/", "" };
    char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(class_directories) && !name; i++)
        name = from_spring_files(search, container, class_directories[i]);
    name = name ? name : from_manifest(search, container, "Implementation-Title");
    return name ? name : from_manifest(search, container, "Start-Class");
}

/* In Spring's order of rank. */
static char *spring_name(Search *search, const char *container)
{
    char *name = if_usable(g_strdup(argument_with(search->launch, "--" SPRING_NAME "=")));
    name = name ? name : given_at_start(search, SPRING_NAME);
    name = name ? name : from_spring_files(search, ".", "");
    return name || !container ? name : own_name(search, container);
}

static char *behind_spring_launcher(Search *search)
{
    g_autoptr(GPtrArray) entries = class_path_of(search);
    const char *container = NULL;
    for (guint i = 0; i < entries->len && !container; i++) {
        g_autofree char *start = from_manifest(search, entries->pdata[i], "Start-Class");
        container = start ? entries->pdata[i] : NULL;
    }
    /* PropertiesLauncher may be told to start another class than the jar's own. */
    const char *other = property(search->launch, "loader.main");
    char *name = spring_name(search, other ? NULL : container);
    return name ? name : g_strdup(other);
}

static char *behind_plain_jar(Search *search)
{
    return spring_name(search, search->launch->class_path);
}

static char *behind_quarkus(Search *search)
{
    char *name = given_at_start(search, "quarkus.application.name");
    return name ? name : from_manifest(search, search->launch->class_path, "Implementation-Title");
}

/* Those that come with a server are left out. The one at the root counts only if it is alone. */
static char *deployed_in(Search *search, const char *base, const char *folder)
{
    static const char *const supplied[] = { "docs", "examples", "host-manager", "manager", NULL };
    g_autofree char *directory = g_build_filename(base ? base : ".", folder, NULL), *at_root = NULL;
    g_auto(GStrv) files = jvm_files_list(&search->files, directory);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (char **file = files; *file; file++) {
        g_autofree char *stem = archive_stem(*file);
        bool is_application =
            g_str_has_suffix(*file, "/") || g_str_has_suffix(*file, ".war") || g_str_has_suffix(*file, ".ear");
        if (!stem || !is_application || *stem == '.' || g_strv_contains(supplied, stem))
            continue;
        /* A war comes before the directory that the server may still be unpacking it into. */
        if (g_ascii_strcasecmp(stem, "root") == 0)
            at_root = at_root ? at_root : g_build_filename(directory, *file, NULL);
        else if (!g_ptr_array_find_with_equal_func(names, stem, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&stem));
    }
    if (names->len == 0)
        return at_root ? own_name(search, at_root) : NULL;
    g_ptr_array_add(names, NULL);
    return g_strjoinv("+", (char **)names->pdata);
}

static char *behind_tomcat(Search *search)
{
    const char *base = property(search->launch, "catalina.base");
    return deployed_in(search, base ? base : property(search->launch, "catalina.home"), "webapps");
}

static char *behind_jetty(Search *search)
{
    const char *base = argument_with(search->launch, "jetty.base=");
    return deployed_in(search, base ? base : property(search->launch, "jetty.base"), "webapps");
}

static char *behind_wildfly(Search *search)
{
    return deployed_in(search, property(search->launch, "jboss.server.base.dir"), "deployments");
}

/* The first jar of the class path that has one of those files. */
static char *jar_with(Search *search, const char *const *files)
{
    g_autoptr(GPtrArray) entries = class_path_of(search);
    for (guint i = 0; i < entries->len; i++) {
        for (const char *const *file = files; *file && g_str_has_suffix(entries->pdata[i], ".jar"); file++) {
            g_autoptr(GString) found = jvm_files_read(&search->files, entries->pdata[i], *file);
            if (found)
                return archive_stem(entries->pdata[i]);
        }
    }
    return NULL;
}

static char *behind_ktor(Search *search)
{
    return jar_with(search, (const char *const[]){ "application.conf", "application.yaml", NULL });
}

static char *behind_play(Search *search)
{
    return jar_with(search, (const char *const[]){ "router/RoutesPrefix.class", NULL });
}

static char *behind_vertx(Search *search)
{
    return argument_after(search->launch, "run");
}

static char *behind_clojure(Search *search)
{
    char *name = argument_after(search->launch, "-m");
    return name ? name : argument_after(search->launch, "--main");
}

static const struct {
    const char *pattern; /* of the main class or the jar */
    char *(*find)(Search *search);
} launchers[] = {
    { "org.springframework.boot.loader.*Launcher", behind_spring_launcher },
    /* What images call any application's jar. */
    { "app.?ar", behind_plain_jar },
    { "application.?ar", behind_plain_jar },
    { "quarkus-run.jar", behind_quarkus },
    { "org.apache.catalina.startup.Bootstrap", behind_tomcat },
    { "start.jar", behind_jetty },
    { "org.eclipse.jetty.xml.XmlConfiguration", behind_jetty },
    { "jboss-modules.jar", behind_wildfly },
    { "io.ktor.server.*.EngineMain", behind_ktor },
    { "play.core.server.ProdServerStart", behind_play },
    { "io.vertx.core.Launcher", behind_vertx },
    { "clojure.main", behind_clojure },
};

char *application_name(const Launch *launch, const Process *process, int root)
{
    Search search = { launch, { process, root } };
    g_autofree char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(launchers) && !name; i++)
        if (g_pattern_match_simple(launchers[i].pattern, launch->name))
            name = if_usable(launchers[i].find(&search));
    return name ? text_from_java(name, strnlen(name, NAME_LIMIT)) : NULL;
}
