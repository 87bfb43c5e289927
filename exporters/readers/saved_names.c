#include "exporters/readers/saved_names.h"

#include "hotspot/names.h"

#include <glib.h>
#include <string.h>

static bool is_mark(const char *name)
{
    for (Mark mark = 0; mark < MARK_LIMIT; mark++)
        if (strcmp(name, frame_mark(mark)->name) == 0)
            return true;
    return g_str_has_prefix(name, PINNED_MARK);
}

static bool is_library(const char *name)
{
    return g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

/* Compilers make such names as read.cold and read.part.0 for the pieces of a C function. */
static bool may_be_method(const char *name)
{
    const char *last = strrchr(name, '.');
    return last && last > name && last[1] && !g_ascii_isdigit(last[1]) && strcmp(last, ".cold") != 0 &&
           !strchr("[/", *name) && !is_library(name);
}

FrameKind saved_kind(const char *name, const char *file)
{
    if (is_mark(name))
        return FRAME_MARK;
    if (strcmp(file, KERNEL_FILE) == 0)
        return FRAME_KERNEL;
    if (strstr(name, "::"))
        return FRAME_CPP;
    return !is_library(file) && may_be_method(name) ? FRAME_COMPILED : FRAME_NATIVE;
}

char *saved_class_name(const char *written)
{
    g_autofree char *name = g_strdelimit(g_strdup(written), ".", '/');
    /* The JDK's recordings add a hash to the address. */
    char *address = strstr(name, "+0x"), *hash = address ? strchr(address, '/') : NULL;
    if (hash && *name != '[')
        *hash = '\0';
    if (*name == '[' && g_str_has_suffix(name, "]"))
        return g_strdup(written);
    return *name == '[' ? class_name_from_signature(name, strlen(name)) : class_name_from_internal(name, strlen(name));
}

Frame *saved_native_frame(const char *name, FrameKind kind)
{
    g_autofree char *library = *name == '/' ? g_strconcat("[", strrchr(name, '/') + 1, "]", NULL) : NULL;
    return frame_intern(library ? library : name, kind == FRAME_KERNEL ? KERNEL_FILE : "", 0,
                        is_mark(name) ? FRAME_MARK : kind);
}
