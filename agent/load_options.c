#include "agent/load_options.h"

#include "agent/core/system.h"

#include <string.h>

#define LONGEST_WAIT (60 * SECOND)

static bool take_word(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool take_number(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9' && *number < UINT32_MAX; (*text)++)
        *number = *number * 10 + (uint64_t)(**text - '0');
    return *text > start && *number < UINT32_MAX;
}

static bool take_option(const char **text, LoadOptions *options)
{
    uint64_t number;
    if (take_word(text, "uid=")) {
        if (!take_number(text, &number))
            return false;
        options->also_allowed = (uid_t)number;
    } else if (take_word(text, "wait=")) {
        if (!take_number(text, &number))
            return false;
        uint64_t unit = take_word(text, "ms") ? MILLISECOND : take_word(text, "s") ? SECOND : 0;
        options->wait = smaller(number * unit, LONGEST_WAIT);
        return unit || number == 0;
    } else if (take_word(text, "probes")) {
        options->probes = true;
    }
    return true;
}

bool load_options_parse(LoadOptions *options, const char *text)
{
    *options = (LoadOptions){ 0 };
    bool understood = true;
    while (text && *text) {
        LoadOptions changed = *options;
        if (take_option(&text, &changed) && (*text == ',' || !*text))
            *options = changed;
        else
            understood = false;
        text += strcspn(text, ",");
        take_word(&text, ",");
    }
    return understood;
}
