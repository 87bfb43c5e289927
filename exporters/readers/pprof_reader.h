/* pprof_reader.h: turns saved pprof files back into windows. A file may hold anything.
 * Ownership: SavedProfiles owns its windows and resources, and keeps no file.
 * Threads: one at a time.
 * Memory: in proportion to the files that the user names; pprof_file.h bounds each. */
#pragma once

#include "model/profile_type.h"
#include "model/window.h"

typedef struct {
    const ProfileType *type; /* of the first file; the others must have its sample types */
    GPtrArray *windows;      /* one for each JVM of each file, oldest first */
    GHashTable *resources;
    GPtrArray *comments;
} SavedProfiles;

SavedProfiles *saved_profiles_create(void);
void saved_profiles_destroy(SavedProfiles *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SavedProfiles, saved_profiles_destroy)

/* plain is what pprof_file_read gives. */
bool saved_profiles_add(SavedProfiles *saved, GBytes *plain, GError **error);
