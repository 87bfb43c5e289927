#include "session/crash_brake.h"

#include "base/lock.h"

#include <glib.h>

enum { CRASHES_IN_A_ROW = 2, PROGRAM_LIMIT = 1024 };

struct CrashBrake {
    GMutex mutex;
    GHashTable *crashes; /* by program */
};

CrashBrake *crash_brake_create(void)
{
    CrashBrake *brake = g_new0(CrashBrake, 1);
    g_mutex_init(&brake->mutex);
    brake->crashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return brake;
}

void crash_brake_destroy(CrashBrake *brake)
{
    g_hash_table_unref(brake->crashes);
    g_mutex_clear(&brake->mutex);
    g_free(brake);
}

static unsigned crashes_of(const CrashBrake *brake, const char *program)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(brake->crashes, program));
}

void crash_brake_note_end(CrashBrake *brake, const char *program, bool crashed_soon)
{
    LOCK_SCOPE(&brake->mutex);
    unsigned crashes = crashes_of(brake, program);
    if (!crashed_soon && crashes < CRASHES_IN_A_ROW)
        g_hash_table_remove(brake->crashes, program);
    else if (crashed_soon && (crashes > 0 || g_hash_table_size(brake->crashes) < PROGRAM_LIMIT))
        g_hash_table_insert(brake->crashes, g_strdup(program), GUINT_TO_POINTER(crashes + 1));
}

bool crash_brake_holds(CrashBrake *brake, const char *program)
{
    LOCK_SCOPE(&brake->mutex);
    return crashes_of(brake, program) >= CRASHES_IN_A_ROW;
}

void crash_brake_lift(CrashBrake *brake, const char *program)
{
    LOCK_SCOPE(&brake->mutex);
    g_hash_table_remove(brake->crashes, program);
}
