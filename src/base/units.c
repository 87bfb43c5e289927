#include "base/units.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST (INT64_C(1) << 62)

typedef struct {
    const char *spellings; /* each between spaces */
    int64_t factor;
} Unit;

static const Unit duration_units[] = {
    { " d day days ", 24 * HOUR },
    { " h hr hrs hour hours ", HOUR },
    { " m min mins minute minutes ", MINUTE },
    { " s sec secs second seconds ", SECOND },
    { " ms msec millis millisecond milliseconds ", MILLISECOND },
    { " us \u00b5s \u03bcs microsecond microseconds ", MICROSECOND },
    { " ns nanosecond nanoseconds ", 1 },
    { NULL, 0 },
};

static const Unit size_units[] = {
    { " gib gi g ", 1 << 30 }, { " mib mi m ", 1 << 20 }, { " kib ki k ", 1 << 10 }, { " gb ", 1000000000 },
    { " mb ", 1000000 },       { " kb ", 1000 },          { " b byte bytes  ", 1 },  { NULL, 0 },
};

typedef struct {
    __extension__ __int128 digits, divisor;
} Decimal;

static bool take_decimal(const char **text, Decimal *number)
{
    *number = (Decimal){ 0, 1 };
    bool any = false, fraction = false;
    for (; g_ascii_isdigit(**text) || (**text == '.' && !fraction); (*text)++) {
        if (**text == '.') {
            fraction = true;
            continue;
        }
        any = true;
        if (number->digits > LARGEST && !fraction)
            return false;
        if (number->digits <= LARGEST && number->divisor <= LARGEST) {
            number->digits = number->digits * 10 + (**text - '0');
            number->divisor *= fraction ? 10 : 1;
        }
    }
    return any;
}

static bool add_scaled(int64_t *total, Decimal number, int64_t factor)
{
    number.digits = number.digits * factor / number.divisor + *total;
    *total = (int64_t)MIN(number.digits, LARGEST);
    return number.digits < LARGEST;
}

/* Takes a number and its unit, with any blanks around them. */
static bool take_quantity(const char **text, const Unit *units, int64_t *total)
{
    Decimal number;
    *text += strspn(*text, " \t");
    if (!take_decimal(text, &number))
        return false;
    *text += strspn(*text, " \t");
    size_t length = strcspn(*text, "0123456789. \t");
    g_autofree char *word = g_ascii_strdown(*text, (gssize)length);
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    *text += length;
    *text += strspn(*text, " \t");
    for (; units->spellings; units++)
        if (strstr(units->spellings, spaced))
            return add_scaled(total, number, units->factor);
    return length == 0 && number.digits == 0;
}

bool units_parse_duration(const char *text, int64_t *nanoseconds, GError **error)
{
    int64_t total = 0;
    const char *rest = text;
    do {
        if (!take_quantity(&rest, duration_units, &total))
            return fail(error, "\"%s\" is not a duration; write a number and a unit, such as 10ms, 30s, 5m or 6h",
                        text);
    } while (*rest);
    *nanoseconds = total;
    return true;
}

bool units_parse_size(const char *text, int64_t *bytes, GError **error)
{
    int64_t total = 0;
    const char *rest = text;
    if (!take_quantity(&rest, size_units, &total) || *rest)
        return fail(error, "\"%s\" is not a size; write a number and a unit, such as 512KiB or 4MiB", text);
    *bytes = total;
    return true;
}

bool units_parse_count(const char *text, int64_t *count, GError **error)
{
    if (!g_ascii_string_to_signed(text, 10, 0, LARGEST, count, NULL))
        return fail(error, "\"%s\" is not a whole number", text);
    return true;
}

bool units_parse_seconds(const char *text, int64_t *nanoseconds)
{
    Decimal number;
    *nanoseconds = 0;
    return take_decimal(&text, &number) && !*text && add_scaled(nanoseconds, number, SECOND);
}

static char *format_scaled(int64_t amount, const char *const *names, const int64_t *factors)
{
    while (*factors > 1 && ABS(amount) < *factors)
        names++, factors++;
    double scaled = (double)amount / (double)*factors;
    return g_strdup_printf(ABS(scaled) >= 100 ? "%.0f%s" : "%.3g%s", scaled, *names);
}

char *units_format_duration(int64_t nanoseconds)
{
    if (nanoseconds == 0)
        return g_strdup("0s");
    return format_scaled(nanoseconds, (const char *const[]){ "h", "s", "ms", "us", "ns" },
                         (const int64_t[]){ HOUR, SECOND, MILLISECOND, MICROSECOND, 1 });
}

char *units_format_size(int64_t bytes)
{
    return format_scaled(bytes, (const char *const[]){ "TiB", "GiB", "MiB", "KiB", "B" },
                         (const int64_t[]){ INT64_C(1) << 40, 1 << 30, 1 << 20, 1 << 10, 1 });
}

char *units_format_count(int64_t count)
{
    return g_strdup_printf("%" PRId64, count);
}
