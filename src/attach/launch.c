#include "attach/launch.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FILE_LIMIT = 4 << 20, FILE_COUNT_LIMIT = 32, NAME_LIMIT = 200 };

typedef struct {
    LaunchFileReader *read_file;
    const void *context;
    int files_read;
} Files;

static const char *const class_path_options[] = { "-cp", "-classpath", "--class-path", NULL };

static const char *const options_with_a_value[] = {
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-reads",
    "--add-exports",
    "--add-opens",
    "--patch-module",
    "--enable-native-access",
    "--source",
    "-d",
    "--describe-module",
    NULL,
};

static const char *const tools[] = {
    "jar", "jarsigner", "javac",  "javadoc", "javap",  "jcmd",    "jconsole",  "jdb",  "jdeprscan",   "jdeps",
    "jfr", "jhat",      "jhsdb",  "jimage",  "jinfo",  "jlink",   "jmap",      "jmod", "jnativescan", "jpackage",
    "jps", "jshell",    "jstack", "jstat",   "jstatd", "keytool", "serialver", NULL,
};

/* Splits at blanks outside quotes. In files, # starts a comment. */
static void split_words(const char *text, bool has_comments, GPtrArray *words)
{
    for (const char *at = text; *at;) {
        if (g_ascii_isspace(*at) || (has_comments && *at == '#')) {
            at += *at == '#' ? strcspn(at, "\n") : 1;
            continue;
        }
        GString *word = g_string_new(NULL);
        for (char quote = 0; *at && (quote || !g_ascii_isspace(*at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                g_string_append_c(word, has_comments && quote && *at == '\\' && at[1] ? *++at : *at);
        }
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
}

static GPtrArray *words_of_file(Files *files, const char *path)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = files->files_read++ < FILE_COUNT_LIMIT ? files->read_file(path, files->context) : NULL;
    if (text)
        split_words(text->str, true, words);
    return words;
}

static void add_option(Launch *launch, Files *files, const char *option)
{
    if (g_str_has_prefix(option, "-XX:VMOptionsFile=")) {
        g_autoptr(GPtrArray) words = words_of_file(files, strchr(option, '=') + 1);
        for (guint i = 0; i < words->len; i++)
            add_option(launch, files, words->pdata[i]);
    } else {
        g_ptr_array_add(launch->options, g_strdup(strcmp(option, "-Xrs") == 0 ? "-XX:+ReduceSignalUsage" : option));
    }
}

static void add_variable(Launch *launch, Files *files, char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    split_words(value ? value : "", false, words);
    for (guint i = 0; i < words->len; i++)
        add_option(launch, files, words->pdata[i]);
}

static void set_name(Launch *launch, const char *text, bool is_path)
{
    const char *slash = strrchr(text, '/');
    const char *name = slash && slash[1] ? slash + 1 : text;
    launch->name = text_from_java(name, strnlen(name, NAME_LIMIT));
    launch->is_jar = is_path && g_str_has_suffix(launch->name, "ar") && strchr(launch->name, '.');
}

static void set_class_path(Launch *launch, const char *path)
{
    g_free(launch->class_path);
    launch->class_path = g_strdup(path);
}

typedef enum { EXPECT_OPTION, EXPECT_VALUE, EXPECT_CLASS_PATH, EXPECT_JAR } Expectation;

static Expectation take_argument(Launch *launch, Files *files, const char *word, Expectation expected)
{
    if (launch->name) {
        g_ptr_array_add(launch->arguments, g_strdup(word));
        return EXPECT_OPTION;
    }
    if (expected == EXPECT_CLASS_PATH || (expected == EXPECT_JAR && word[0] != '-'))
        set_class_path(launch, word);
    if (expected == EXPECT_VALUE || expected == EXPECT_CLASS_PATH)
        return EXPECT_OPTION;
    if (word[0] != '-')
        set_name(launch, word, expected == EXPECT_JAR);
    else if (g_str_has_prefix(word, "--module="))
        set_name(launch, strchr(word, '=') + 1, false);
    else if (strcmp(word, "-jar") == 0)
        return EXPECT_JAR;
    else if (g_str_has_prefix(word, "--class-path=") || g_str_has_prefix(word, "-Djava.class.path="))
        set_class_path(launch, strchr(word, '=') + 1);
    else if (g_strv_contains(class_path_options, word))
        return EXPECT_CLASS_PATH;
    else if (g_strv_contains(options_with_a_value, word))
        return EXPECT_VALUE;
    else
        add_option(launch, files, word);
    return expected;
}

static void take_java_arguments(Launch *launch, Files *files, char **arguments, char **environment)
{
    const char *extra = g_environ_getenv(environment, "JDK_JAVA_OPTIONS");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    split_words(extra ? extra : "", false, words);
    for (; *arguments; arguments++)
        g_ptr_array_add(words, g_strdup(*arguments));
    Expectation expected = EXPECT_OPTION;
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        g_autoptr(GPtrArray) expanded = word[0] == '@' && !launch->name ? words_of_file(files, word + 1) : NULL;
        if (!expanded)
            expected = take_argument(launch, files, word, expected);
        for (guint j = 0; expanded && j < expanded->len; j++)
            expected = take_argument(launch, files, expanded->pdata[j], expected);
    }
}

/* The flags of such a file rank below all other options, and are written without -XX:. */
static void add_flags_file(Launch *launch, Files *files)
{
    const char *path = launch_option(launch, "-XX:Flags=");
    if (!path && !launch_flag(launch, "UnlockDiagnosticVMOptions", false) &&
        !launch_flag(launch, "ReadVMOptionsFile", false))
        return;
    g_autoptr(GPtrArray) words = words_of_file(files, path ? path : ".hotspotrc");
    for (guint i = 0; i < words->len; i++)
        g_ptr_array_insert(launch->options, (gint)i, g_strconcat("-XX:", words->pdata[i], NULL));
}

Launch *launch_parse(char **arguments, char **environment, LaunchFileReader *read_file, const void *context)
{
    Launch *launch = g_new0(Launch, 1);
    launch->options = g_ptr_array_new_with_free_func(g_free);
    launch->arguments = g_ptr_array_new_with_free_func(g_free);
    const char *class_path = g_environ_getenv(environment, "CLASSPATH");
    set_class_path(launch, class_path ? class_path : ".");
    Files files = { read_file, context, 0 };
    g_autofree char *program = g_path_get_basename(*arguments ? *arguments : "java");
    char **rest = *arguments ? arguments + 1 : arguments;
    launch->is_tool = g_strv_contains(tools, program);
    add_variable(launch, &files, environment, "JAVA_TOOL_OPTIONS");
    if (g_str_has_prefix(program, "java") && !launch->is_tool) {
        take_java_arguments(launch, &files, rest, environment);
    } else {
        /* Another launcher: its arguments may be anything, so none becomes the name. */
        for (; *rest; rest++)
            if (g_str_has_prefix(*rest, "-J") || g_str_has_prefix(*rest, "-X"))
                add_option(launch, &files, *rest + ((*rest)[1] == 'J' ? 2 : 0));
    }
    add_variable(launch, &files, environment, "_JAVA_OPTIONS");
    add_flags_file(launch, &files);
    launch->only_archives = g_strcmp0(launch_option(launch, "-Xshare:"), "dump") == 0 ||
                            g_strcmp0(launch_option(launch, "-XX:AOTMode="), "create") == 0;
    if (!launch->name || !*launch->name) {
        g_free(launch->name);
        set_name(launch, program, false);
    }
    return launch;
}

char *launch_absolute_path(const Process *process, const char *path)
{
    char directory[4096] = "", root[4096] = "";
    if (g_path_is_absolute(path) || readlinkat(process->directory, "cwd", directory, sizeof directory - 1) < 0 ||
        readlinkat(process->directory, "root", root, sizeof root - 1) < 0)
        return g_strdup(path);
    return g_build_filename("/", directory + (g_str_has_prefix(directory, root) ? strlen(root) : 0), path, NULL);
}

static GString *read_process_file(const char *path, const void *context)
{
    const Process *process = context;
    auto_fd root = openat(process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autofree char *absolute = launch_absolute_path(process, path);
    auto_fd fd = root < 0 ? -1 : descriptor_open_regular_in_root(root, absolute);
    return fd < 0 ? NULL : descriptor_read_all(fd, FILE_LIMIT);
}

Launch *launch_read(const Process *process)
{
    g_auto(GStrv) arguments = process_read_strings(process, "cmdline");
    g_auto(GStrv) environment = process_read_strings(process, "environ");
    return launch_parse(arguments, environment, read_process_file, process);
}

void launch_destroy(Launch *launch)
{
    g_free(launch->name);
    g_ptr_array_unref(launch->options);
    g_ptr_array_unref(launch->arguments);
    g_free(launch->class_path);
    g_free(launch);
}

bool launch_flag(const Launch *launch, const char *name, bool by_default)
{
    for (guint i = launch->options->len; i-- > 0;) {
        const char *option = launch->options->pdata[i];
        if (g_str_has_prefix(option, "-XX:") && option[4] && strcmp(option + 5, name) == 0)
            return option[4] == '+';
    }
    return by_default;
}

const char *launch_option(const Launch *launch, const char *prefix)
{
    for (guint i = launch->options->len; i-- > 0;)
        if (g_str_has_prefix(launch->options->pdata[i], prefix))
            return (const char *)launch->options->pdata[i] + strlen(prefix);
    return NULL;
}
