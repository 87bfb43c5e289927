#include "attach/process.h"

#include "base/clock.h"
#include "base/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALL_FILE = 1 << 14, STRINGS_LIMIT = 4 << 20, THREADS_LOOKED_AT = 512 };
enum {
    STAT_STATE = 3,
    STAT_PARENT,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_EXIT_CODE = 52
}; /* as proc(5) numbers them */

GStrv process_read_stat(int directory)
{
    g_autoptr(GString) text = descriptor_read_file(directory, "stat", SMALL_FILE);
    const char *after_name = text ? strrchr(text->str, ')') : NULL;
    g_autofree char *padded = after_name ? g_strconcat("0 1 2", after_name + 1, NULL) : NULL;
    g_auto(GStrv) fields = padded ? g_strsplit(padded, " ", -1) : NULL;
    return fields && g_strv_length(fields) > STAT_START ? g_steal_pointer(&fields) : NULL;
}

/* One of the numbers on a line of the status file. A position past the end gives the last. */
static uint64_t status_number(const GString *text, const char *label, int position, unsigned base)
{
    char *at = strstr(text->str, label);
    uint64_t number = 0;
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t' && position-- >= 0;)
        number = g_ascii_strtoull(at, &at, base);
    return number;
}

/* /proc answers to a thread's id too. A JVM that was signalled under that id would dump its threads. */
static bool is_thread(int directory, int pid)
{
    g_autoptr(GString) text = descriptor_read_file(directory, "status", STRINGS_LIMIT);
    return text && strstr(text->str, "\nTgid:") && status_number(text, "\nTgid:", 0, 10) != (uint64_t)pid;
}

GArray *process_list(void)
{
    DIR *listing = opendir("/proc");
    if (!listing)
        return NULL;
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (g_ascii_isdigit(entry->d_name[0]))
            g_array_append_vals(pids, &(int){ (int)g_ascii_strtoll(entry->d_name, NULL, 10) }, 1);
    closedir(listing);
    return pids;
}

bool process_open(Process *process, int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    auto_fd directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) fields = directory < 0 ? NULL : process_read_stat(directory);
    if (!fields || is_thread(directory, pid))
        return false;
    *process = (Process){ pid, descriptor_steal(&directory), g_ascii_strtoull(fields[STAT_START], NULL, 10) };
    return true;
}

bool process_adopt(Process *process, int directory, const char *agent)
{
    g_auto(GStrv) fields = process_read_stat(directory);
    ProcessStatus status;
    *process = (Process){ .directory = directory };
    if (!fields || !process_read_status(process, &status) || status.own_pid <= 0) {
        process_close(process);
        return false;
    }
    process->pid = status.own_pid;
    process->start_ticks = g_ascii_strtoull(fields[STAT_START], NULL, 10);
    g_strlcpy(process->hidden_agent, agent, sizeof process->hidden_agent);
    return true;
}

bool process_descends_from(const Process *process, int ancestor)
{
    g_auto(GStrv) fields = process_read_stat(process->directory);
    int pid = fields ? (int)g_ascii_strtoll(fields[STAT_PARENT], NULL, 10) : 0;
    Process parent;
    if (pid == ancestor || !process_open(&parent, pid))
        return pid == ancestor;
    bool descends = process_descends_from(&parent, ancestor);
    process_close(&parent);
    return descends;
}

void process_close(Process *process)
{
    descriptor_close(&process->directory);
}

/* The first thread can be a zombie while others run. */
static bool has_ended(char **fields)
{
    return strchr("ZX", *fields[STAT_STATE]) && g_ascii_strtoull(fields[STAT_THREADS], NULL, 10) <= 1;
}

bool process_is_alive(const Process *process)
{
    g_auto(GStrv) fields = process_read_stat(process->directory);
    return fields ? !has_ended(fields) : errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

int process_zombie_status(const Process *process)
{
    g_auto(GStrv) fields = process_read_stat(process->directory);
    bool known = fields && has_ended(fields) && g_strv_length(fields) > STAT_EXIT_CODE;
    return known ? (int)g_ascii_strtoll(fields[STAT_EXIT_CODE], NULL, 10) : -1;
}

int64_t process_cpu_time(GStrv fields)
{
    guint64 ticks = fields ? g_ascii_strtoull(fields[STAT_USER_TIME], NULL, 10) +
                                 g_ascii_strtoull(fields[STAT_SYSTEM_TIME], NULL, 10)
                           : 0;
    return (int64_t)MIN(ticks, (guint64)INT64_MAX / SECOND) * (SECOND / sysconf(_SC_CLK_TCK));
}

int64_t process_age(const Process *process)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return uptime.tv_sec * SECOND + uptime.tv_nsec - (int64_t)process->start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

bool process_read_status(const Process *process, ProcessStatus *status)
{
    g_autoptr(GString) text = descriptor_read_file(process->directory, "status", STRINGS_LIMIT);
    if (!text || !strstr(text->str, "\nUid:"))
        return false;
    int own_pid = (int)status_number(text, "\nNSpid:", INT32_MAX, 10);
    *status = (ProcessStatus){
        .uid = (uid_t)status_number(text, "\nUid:", 1, 10),
        .real_uid = (uid_t)status_number(text, "\nUid:", 0, 10),
        .threads = status_number(text, "\nThreads:", 0, 10),
        .descriptor_slots = status_number(text, "\nFDSize:", 0, 10),
        .mapped_bytes = status_number(text, "\nVmSize:", 0, 10) << 10,
        .data_bytes = status_number(text, "\nVmData:", 0, 10) << 10,
        .gid = (gid_t)status_number(text, "\nGid:", 1, 10),
        .own_pid = own_pid ? own_pid : process->pid,
        .stopped = strstr(text->str, "\nState:\tT") || strstr(text->str, "\nState:\tt"),
        .has_seccomp_filter = status_number(text, "\nSeccomp:", 0, 10) != 0,
        .tells_own_pid = own_pid != 0,
        .tells_handlers = strstr(text->str, "\nSigCgt:") != NULL,
        .catches_quit = status_number(text, "\nSigCgt:", 0, 16) >> (SIGQUIT - 1) & 1,
    };
    return true;
}

uint64_t process_limit(const Process *process, const char *name)
{
    g_autoptr(GString) text = descriptor_read_file(process->directory, "limits", SMALL_FILE);
    g_autofree char *label = g_strconcat("\nMax ", name, " ", NULL);
    const char *at = text ? strstr(text->str, label) : NULL;
    char *end = NULL;
    uint64_t limit = at ? g_ascii_strtoull(at + strlen(label), &end, 10) : 0;
    return at && end > at + strlen(label) ? limit : RLIM_INFINITY;
}

static DIR *open_listing(const Process *process, const char *name)
{
    auto_fd fd = openat(process->directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing)
        descriptor_steal(&fd);
    return listing;
}

uint64_t process_count_descriptors(const Process *process, uint64_t limit)
{
    DIR *listing = open_listing(process, "fd");
    if (!listing)
        return 0;
    uint64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += g_ascii_isdigit(entry->d_name[0]) && g_ascii_strtoull(entry->d_name, NULL, 10) < limit;
    closedir(listing);
    return count;
}

static bool name_is(int directory, const char *path, const char *pattern)
{
    g_autoptr(GString) text = descriptor_read_file(directory, path, SMALL_FILE);
    return text && g_pattern_match_simple(pattern, g_strchomp(text->str));
}

bool process_has_thread(const Process *process, const char *pattern)
{
    DIR *listing = open_listing(process, "task");
    if (!listing)
        return false;
    bool found = false;
    const struct dirent *entry;
    for (int i = 0; i < THREADS_LOOKED_AT && !found && (entry = readdir(listing)); i++) {
        g_autofree char *path = g_strconcat(entry->d_name, "/comm", NULL);
        found = entry->d_name[0] != '.' && name_is(dirfd(listing), path, pattern);
    }
    closedir(listing);
    return found;
}

/* Leaves errno 0 if the map was read. */
char *process_find_mapping(const Process *process, const char *text)
{
    auto_fd fd = openat(process->directory, "maps", O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps)
        return NULL;
    descriptor_steal(&fd);
    g_autofree char *line = NULL;
    char *path = NULL;
    for (size_t room = 0; !path && getline(&line, &room, maps) > 0;)
        if (strstr(line, text) && strchr(line, '/'))
            path = g_strchomp(g_strdup(strchr(line, '/')));
    (void)fclose(maps);
    errno = 0;
    return path;
}

Runtime process_runtime(const Process *process)
{
    g_autofree char *library = process_find_mapping(process, "/libjvm.so");
    if (!library) {
        bool hidden = errno == EACCES || errno == EPERM;
        return hidden && (name_is(process->directory, "comm", "java") || process_has_thread(process, "VM Thread"))
                   ? RUNTIME_HIDDEN_JVM
                   : RUNTIME_NONE;
    }
    g_autofree char *openj9 = process_find_mapping(process, "/libj9");
    return openj9 ? RUNTIME_OPENJ9 : RUNTIME_HOTSPOT;
}

GStrv process_read_strings(const Process *process, const char *file)
{
    g_autoptr(GString) text = descriptor_read_file(process->directory, file, STRINGS_LIMIT);
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t at = 0; text && at < text->len; at += strlen(text->str + at) + 1)
        g_strv_builder_add(strings, text->str + at);
    return g_strv_builder_end(strings);
}

bool process_shares_namespace(const Process *process, const char *kind)
{
    g_autofree char *relative = g_strconcat("ns/", kind, NULL);
    g_autofree char *own_path = g_strconcat("/proc/thread-self/", relative, NULL);
    struct stat theirs, own;
    return fstatat(process->directory, relative, &theirs, 0) != 0 || stat(own_path, &own) != 0 ||
           theirs.st_ino == own.st_ino;
}

bool process_signal(const Process *process, int signal)
{
    if (syscall(SYS_pidfd_send_signal, process->directory, signal, NULL, 0) == 0)
        return true;
    /* An old kernel, or a seccomp profile that is as old. */
    return (errno == ENOSYS || errno == EPERM) && process_is_alive(process) && kill(process->pid, signal) == 0;
}
