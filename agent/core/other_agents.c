#include "agent/core/other_agents.h"

#include "agent/protocol.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool mapping_has_our_name(uintptr_t start)
{
    char address[32], *line = NULL;
    size_t length = (size_t)snprintf(address, sizeof address, "%08" PRIxPTR "-", start), room = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    while (maps && !found && getline(&line, &room, maps) > 0)
        found = strncmp(line, address, length) == 0;
    found = found && strstr(line, LIBRARY_STEM);
    free(line);
    if (maps)
        (void)fclose(maps);
    return found;
}

bool other_agents_contain(uintptr_t function)
{
    Dl_info library;
    if (!dladdr((void *)function, &library))
        return false;
    /* One that came from a sidecar's memory was opened by a descriptor's number. Only the map has its name. */
    if (strncmp(library.dli_fname, "/proc/", strlen("/proc/")) == 0)
        return mapping_has_our_name((uintptr_t)library.dli_fbase);
    const char *file = strrchr(library.dli_fname, '/');
    return strstr(file ? file : library.dli_fname, LIBRARY_STEM) != NULL;
}
