#include "collector/brake.h"

#include "base/lock.h"

#include <glib.h>

enum { CRASHES_IN_A_ROW = 2, PROGRAM_LIMIT = 1024 };

struct Brake {
    GMutex mutex;
    GHashTable *crashes; /* by program */
};

Brake *brake_create(void)
{
    Brake *brake = g_new0(Brake, 1);
    g_mutex_init(&brake->mutex);
    brake->crashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return brake;
}

void brake_destroy(Brake *brake)
{
    g_hash_table_unref(brake->crashes);
    g_mutex_clear(&brake->mutex);
    g_free(brake);
}

static unsigned crashes_of(const Brake *brake, const char *program)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(brake->crashes, program));
}

void brake_note_end(Brake *brake, const char *program, bool crashed_soon)
{
    LOCK_SCOPE(&brake->mutex);
    unsigned crashes = crashes_of(brake, program);
    if (!crashed_soon && crashes < CRASHES_IN_A_ROW)
        g_hash_table_remove(brake->crashes, program);
    else if (crashed_soon && (crashes > 0 || g_hash_table_size(brake->crashes) < PROGRAM_LIMIT))
        g_hash_table_insert(brake->crashes, g_strdup(program), GUINT_TO_POINTER(crashes + 1));
}

bool brake_holds(Brake *brake, const char *program)
{
    LOCK_SCOPE(&brake->mutex);
    return crashes_of(brake, program) >= CRASHES_IN_A_ROW;
}

void brake_lift(Brake *brake, const char *program)
{
    LOCK_SCOPE(&brake->mutex);
    g_hash_table_remove(brake->crashes, program);
}
