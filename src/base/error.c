#include "base/error.h"

G_GNUC_PRINTF(3, 0) static void set_error(GError **error, int code, const char *format, va_list arguments)
{
    if (error)
        g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("sidelight"), code, format, arguments));
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_with_code(GError **error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, code, format, arguments);
    va_end(arguments);
    return false;
}
