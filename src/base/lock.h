/* lock.h: a mutex that is released on every path out of a block. */
#pragma once
#include <glib.h>

/* Holds a GMutex until the end of the block. */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(mutex)
