#include "unwind/symbol_names.h"

#include "base/text.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares one of its own */
#include <libiberty/demangle.h>
#include <libiberty/safe-ctype.h>
#include <setjmp.h>
#include <string.h>

enum { NAME_LIMIT = 1024, DEMANGLED_LIMIT = 32 << 10 };

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime's name
int __gcclibcxx_demangle_callback(const char *mangled, demangle_callbackref write, void *context);

/* All that the Rust demangler needs of the rest of libiberty. Its licence lets any program link it, and that of
 * libiberty's own table does not. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): libiberty's name
const unsigned short _sch_istable[256] = {
    ['0' ... '9'] = _sch_isdigit,
    ['A' ... 'Z'] = _sch_isupper,
    ['a' ... 'z'] = _sch_islower,
};

typedef struct {
    const char *symbol;
    char *tamed; /* what the demangler gets */
    size_t length;
    GString *name;
    jmp_buf too_long;
} Demangling;

/* Back references let a short symbol stand for a name of any length, and a demangler has no other way to stop. The Rust
 * one holds memory only while it writes a name that is not ASCII. */
static void write_piece(const char *piece, size_t bytes, void *context)
{
    Demangling *demangling = context;
    size_t offset = (uintptr_t)piece - (uintptr_t)demangling->tamed, before = demangling->name->len;
    g_string_append_len(demangling->name, offset < demangling->length ? demangling->symbol + offset : piece,
                        (gssize)bytes);
    if (demangling->name->len > DEMANGLED_LIMIT && g_str_is_ascii(demangling->name->str + before))
        longjmp(demangling->too_long, 1);
}

/* In Rust's v0 scheme, FG or DG and a number declare so many lifetimes, and the demangler counts up to that number even
 * where it writes nothing. So another letter stands in for a G before a long number. That is an error there, and
 * harmless in a hash or a name, which write_piece() takes from the symbol itself. */
static char *tame(const char *symbol)
{
    char *tamed = g_strdup(symbol);
    for (char *at = tamed; g_str_has_prefix(symbol, "_R") && (at = strchr(at, 'G')); at++)
        if ((at[-1] == 'F' || at[-1] == 'D') && g_ascii_isalnum(at[1]) && g_ascii_isalnum(at[2]))
            *at = 'J';
    return tamed;
}

static int demangle_rust(const char *symbol, demangle_callbackref write, void *context)
{
    return rust_demangle_callback(symbol, 0, write, context);
}

static int demangle_cpp(const char *symbol, demangle_callbackref write, void *context)
{
    return __gcclibcxx_demangle_callback(symbol, write, context) == 0;
}

typedef int Demangler(const char *symbol, demangle_callbackref write, void *context);

static bool run(Demangler *demangler, Demangling *demangling)
{
    if (setjmp(demangling->too_long))
        return false;
    return demangler(demangling->tamed, write_piece, demangling);
}

static char *demangle(Demangler *demangler, const char *symbol)
{
    Demangling demangling = { symbol, tame(symbol), strlen(symbol), g_string_new(NULL) };
    bool done = run(demangler, &demangling) && demangling.name->len > 0;
    g_free(demangling.tamed);
    return g_string_free(demangling.name, !done);
}

static char *without_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int open = 0; at && at > name; at--) {
        open += (*at == ')') - (*at == '(');
        if (open == 0) {
            *at = '\0';
            break;
        }
    }
    return name;
}

static char *cpp_name(const char *symbol)
{
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "."));
    char *name = demangle(demangle_cpp, plain);
    return name ? without_parameters(name) : g_steal_pointer(&plain);
}

/* Other dots belong to the name, as in Go's main.work. */
static char *plain_name(const char *symbol)
{
    static GRegex *suffix;
    if (g_once_init_enter(&suffix))
        g_once_init_leave(&suffix, g_regex_new("(?<=.)\\.(?:[0-9]+|part|isra|constprop|cold|hot|clone|lto_priv|llvm|"
                                               "localalias|specialized|argprom|__uniq|__part)(?:\\..*)?$",
                                               G_REGEX_RAW, 0, NULL));
    char *name = g_regex_replace_literal(suffix, symbol, -1, 0, "", 0, NULL);
    return name ? name : g_strdup(symbol);
}

bool symbol_is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || (g_str_has_prefix(symbol, "_R") && g_ascii_isupper(symbol[2]));
}

char *symbol_display_name(const char *symbol)
{
    g_autofree char *unversioned =
        g_strndup(symbol, *symbol ? MIN(1 + strcspn(symbol + 1, "@"), SYMBOL_BYTES_LIMIT) : 0);
    /* Rust comes first, since its legacy symbols are also those of C++. */
    g_autofree char *name = demangle(demangle_rust, unversioned);
    if (!name)
        name = g_str_has_prefix(unversioned, "_Z") ? cpp_name(unversioned) : plain_name(unversioned);
    return text_from_java(name, strnlen(name, NAME_LIMIT));
}
