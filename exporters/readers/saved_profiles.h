/* saved_profiles.h: the files of one report, of any format and from any tool, and the profiles that they make.
 * Add all files, settle them for each type that is wanted, and then build.
 * Ownership: it owns what it has read. A profile holds its own windows.
 * Threads: one at a time.
 * Memory: saved_bytes.h and saved_file.h bound it. */
#pragma once

#include "model/profile.h"

typedef struct SavedProfiles SavedProfiles;

/* What the user says of files that do not say it themselves. */
typedef struct {
    const ProfileType *type; /* or NULL */
    int64_t interval;        /* or 0 */
} SavedHints;

typedef struct {
    int column;
    bool column_is_chosen; /* by the user, so that no other may stand in */
    bool has_all_columns;  /* the format writes those that are not shown too */
    bool scaling_is_chosen;
    Scaling scaling;
} SavedView;

SavedProfiles *saved_profiles_create(SavedHints hints);
void saved_profiles_destroy(SavedProfiles *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SavedProfiles, saved_profiles_destroy)

/* plain is what saved_bytes_read gives. Errors here and below have the file's name. */
bool saved_profiles_add(SavedProfiles *saved, const char *name, GBytes *plain, bool is_base, GError **error);
/* That of the hints or of a pprof file, or else the first that all files have. */
const ProfileType *saved_profiles_type(const SavedProfiles *saved);
/* The events that all files have beside that type's, for people; "" if there are none. The caller frees it. */
char *saved_profiles_other_events(const SavedProfiles *saved, const ProfileType *type);
bool saved_profiles_lack_interval(const SavedProfiles *saved);
/* Fails unless each file has that type. Collapsed stacks are taken to count that column. */
bool saved_profiles_settle(SavedProfiles *saved, const ProfileType *type, int column, GError **error);
bool saved_profiles_have_base(const SavedProfiles *saved);
/* Fails rather than show a value that a file does not have. */
Profile *saved_profiles_build(const SavedProfiles *saved, const ProfileType *type, ProfileOptions options,
                              SavedView view, GError **error);
