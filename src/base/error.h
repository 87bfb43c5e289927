/* error.h: an error names the object, the cause and the cure. Callers add context; only the top logs. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Both return false, so that a function can end with "return fail(...)". */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The meaning of the code is up to the module that documents it. */
bool fail_with_code(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
