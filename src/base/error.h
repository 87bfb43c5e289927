/* error.h: an error names the object, the cause and the cure. Callers add context; only the top logs.
 * Threads: any; it keeps no state. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Both return false, so that a function can end with "return fail(...)". */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For an error that callers tell apart. A module defines its domain beside its codes. */
bool fail_with_code(GError **error, GQuark domain, int code, const char *format, ...) G_GNUC_PRINTF(4, 5);

#define ERROR_DOMAIN(name) g_quark_from_static_string("sidelight-" name)

/* The error's code if it is of that domain, or else the fallback. */
static inline int error_code_in(const GError *error, GQuark domain, int fallback)
{
    return error->domain == domain ? error->code : fallback;
}
