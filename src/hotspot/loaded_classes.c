#include "hotspot/loaded_classes.h"

/* The lists change while they are read, and may seem to have no end. */
enum { STEP_LIMIT = 500000, NAME_LIMIT = 128 };

static bool has_name(Memory *memory, const Layout *layout, uint64_t symbol, const char *name)
{
    char own[NAME_LIMIT];
    size_t length = strlen(name);
    return field_value(memory, symbol, layout->symbol_length) == length && length <= sizeof own &&
           memory_read(memory, symbol + layout->symbol_body, own, length) && memcmp(own, name, length) == 0;
}

int loaded_classes_find(Memory *memory, const Layout *layout, const char *const *names)
{
    int found = -1, steps = 0;
    for (uint64_t loader = memory_word(memory, layout->first_loader); loader && found != 0 && steps++ < STEP_LIMIT;
         loader = memory_word(memory, loader + layout->loader_next)) {
        for (uint64_t class = memory_word(memory, loader + layout->loader_classes); class && steps++ < STEP_LIMIT;
             class = memory_word(memory, class + layout->class_next)) {
            uint64_t symbol = memory_word(memory, class + layout->class_name);
            for (int i = 0; names[i] && (found < 0 || i < found); i++)
                found = has_name(memory, layout, symbol, names[i]) ? i : found;
        }
    }
    return found;
}
