#include "attach/library.h"

#include "base/descriptor.h"
#include "base/embedded.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

EMBEDDED(agent_library);

bool library_write(int fd)
{
    return descriptor_write_all(fd, agent_library, EMBEDDED_BYTES(agent_library));
}

bool library_install(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, LIBRARY_NAME, NULL);
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    auto_fd fd =
        g_mkdir_with_parents(directory, 0755) == 0 ? g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && library_write(fd) && fchmod(fd, 0555) == 0 && fsync(fd) == 0 && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    if (fd >= 0)
        unlink(temporary);
    return fail(error, "cannot write %s: %s", path, g_strerror(cause));
}
