#include "base/error.h"

G_GNUC_PRINTF(4, 0)
static void set_error(GError **error, GQuark domain, int code, const char *format, va_list arguments)
{
    if (error)
        g_propagate_error(error, g_error_new_valist(domain, code, format, arguments));
}

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, ERROR_DOMAIN("plain"), 0, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_with_code(GError **error, GQuark domain, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, domain, code, format, arguments);
    va_end(arguments);
    return false;
}
