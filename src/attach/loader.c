#include "attach/loader.h"

#include "agent/protocol.h"
#include "attach/library.h"
#include "attach/refusal.h"
#include "attach/room.h"
#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STARTING_ATTEMPTS = 500, STARTING_PAUSE_MS = 20 };

static bool load_path(AttachRequest *request, const char *path, GError **error)
{
    for (int attempt = 0; attempt < STARTING_ATTEMPTS; attempt++) {
        int result;
        if (!attach_socket_load(request, path, &result, error))
            return false;
        if (result == AGENT_LOADED)
            return true;
        if (result != AGENT_VM_NOT_READY)
            return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
                                  "the agent could not start its thread or its socket (code %d); "
                                  "raise the JVM's limits on threads and open files",
                                  result);
        if (!attach_pause(request, STARTING_PAUSE_MS))
            break;
    }
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "it is still starting");
}

/* Fails with no error if the place is of no use. Each copy has a new name, so none is ever rewritten. */
static bool load_from_directory(AttachRequest *request, const char *place, GError **error)
{
    auto_fd directory = descriptor_open_in_root(request->root, place, O_PATH | O_DIRECTORY);
    struct statvfs mount;
    if (directory < 0 || fstatvfs(directory, &mount) != 0 || (mount.f_flag & ST_NOEXEC))
        return false;
    g_autofree char *name = g_strdup_printf(".libsidelight-%08x%08x.so", g_random_int(), g_random_int());
    g_autofree char *path = g_build_filename(place, name, NULL);
    auto_fd file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (file < 0)
        return false;
    bool written = library_write(file);
    descriptor_close(&file);
    bool loaded = written && load_path(request, path, error);
    unlinkat(directory, name, 0);
    return loaded;
}

static bool load_from_memory(AttachRequest *request, GError **error)
{
    if (request->status.uid != getuid() || !process_shares_namespace(request->process, "pid"))
        return false;
    auto_fd file = memfd_create(LIBRARY_NAME, MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
    return file >= 0 && library_write(file) && load_path(request, path, error);
}

static bool load_from_anywhere(AttachRequest *request, GError **error)
{
    g_autofree char *working_directory = launch_absolute_path(request->process, ".");
    const char *const places[] = { "/tmp", NULL, "/var/tmp", "/dev/shm", working_directory };
    g_autoptr(GError) first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GError) problem = NULL;
        if (places[i] ? load_from_directory(request, places[i], &problem) : load_from_memory(request, &problem))
            return true;
        if (problem && problem->code != REFUSAL_LOAD_FAILED)
            return fail_with_code(error, REFUSAL_ERROR, problem->code, "%s", problem->message);
        if (!first)
            first = g_steal_pointer(&problem);
    }
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_LOAD_FAILED, "%s",
                          first ? first->message
                                : "it has no directory that is both writable and executable; mount an emptyDir at "
                                  "/tmp, or " AGENTPATH_CURE);
}

/* The C library's calls would change every thread. */
static bool become(uid_t uid, gid_t gid)
{
    return syscall(SYS_setresuid, -1, getuid(), -1) == 0 && syscall(SYS_setresgid, -1, gid, -1) == 0 &&
           syscall(SYS_setresuid, -1, uid, -1) == 0;
}

static bool refuse_identity(const ProcessStatus *status, GError **error)
{
    return fail_with_code(error, REFUSAL_ERROR, status->uid != geteuid() ? REFUSAL_UID_MISMATCH : REFUSAL_GID_MISMATCH,
                          "it runs as uid %u and gid %u, and the sidecar as uid %u and gid %u; give the sidecar "
                          "runAsUser: %u and runAsGroup: %u",
                          status->uid, status->gid, geteuid(), getegid(), status->uid, status->gid);
}

static bool check_runtime(const AttachRequest *request, GError **error)
{
    Runtime runtime = process_runtime(request->process);
    if (runtime == RUNTIME_NONE || !request->launch_is_final)
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NOT_A_JVM,
            "it has not loaded libjvm.so; give the pid of the JVM itself, not of a script that starts it");
    if (runtime == RUNTIME_OPENJ9)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_HOTSPOT, "it is OpenJ9; Sidelight needs a HotSpot JVM");
    if (runtime == RUNTIME_HIDDEN_JVM && (request->status.uid != geteuid() || request->status.gid != getegid()))
        return refuse_identity(&request->status, error);
    if (runtime == RUNTIME_HIDDEN_JVM)
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NOT_DUMPABLE,
            "the kernel hides its /proc files, as it does after setcap, setuid or a change of user; "
            "start it from a plain java binary, as its final user and with no capabilities that the sidecar lacks");
    if (!launch_flag(request->launch, "EnableDynamicAgentLoading", true))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_DYNAMIC_LOADING_OFF,
                              "it runs with -XX:-EnableDynamicAgentLoading; turn that on, or " AGENTPATH_CURE);
    return true;
}

/* As the JVM's user, nothing that the JVM's files lead to gives more than that user already has. */
static bool load_as_its_user(AttachRequest *request, GError **error)
{
    auto_fd tmp = descriptor_open_in_root(request->root, "/tmp", O_PATH | O_DIRECTORY);
    request->tmp = tmp;
    auto_fd probe = attach_socket_open(request, error);
    if (probe < 0)
        return false;
    descriptor_close(&probe);
    return room_for_threads(request->process, request->root, THREADS_TO_LOAD, error) &&
           load_from_anywhere(request, error);
}

bool loader_load(AttachRequest *request, GError **error)
{
    if (!process_read_status(request->process, &request->status))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its status cannot be read");
    if (!check_runtime(request, error))
        return false;
    if (!request->status.tells_own_pid && !process_shares_namespace(request->process, "pid"))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_INCOMPLETE_PROC,
                              "its /proc status has no NSpid field, as under gVisor, so the pid that it has in its own "
                              "namespace is unknown; run the sidecar in that PID namespace");
    auto_fd root = openat(request->process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its root cannot be opened: %s",
                              g_strerror(errno));
    request->root = root;
    uid_t own_uid = geteuid();
    gid_t own_gid = getegid();
    if (request->status.uid == own_uid && request->status.gid == own_gid)
        return load_as_its_user(request, error);
    bool became = become(request->status.uid, request->status.gid);
    bool loaded = became && load_as_its_user(request, error);
    become(own_uid, own_gid);
    return became ? loaded : refuse_identity(&request->status, error);
}
