/* table.h: the one table of settings, which serves the file, the environment, the flags and the help.
 * Threads: any may read the table, which never changes. Applying a setting writes only the Settings that is given. */
#pragma once
#include "base/error.h"
#include "config/settings.h"

typedef enum {
    KIND_TEXT,
    KIND_HEADER_VALUE,
    KIND_DIRECTORY,
    KIND_FILE,
    KIND_SECRET_FILE,
    KIND_URL,
    KIND_LISTEN,
    KIND_REGEX,
    KIND_DURATION,
    KIND_SIZE,
    KIND_COUNT,
    KIND_SHARE,
    KIND_SWITCH,
    KIND_CHOICE,
    KIND_CHOICES, /* this and those below are lists */
    KIND_WORDS,
    KIND_PIDS,
    KIND_PAIRS,
    KIND_HEADERS,
} SettingKind;

typedef struct {
    const char *key;
    SettingKind kind;
    bool per_signal; /* member is that of the first signal */
    size_t member;
    const char *initial, *help;
    const char *lowest, *highest;
    const char *const *choices;
    const char *otel_variable;
} Setting;

const Setting *setting_rows(void); /* ends with a row that has no key */

/* Dots, dashes and underscores are alike, and so are the letter cases. */
const Setting *setting_find(const char *spelling);
bool setting_is_group(const char *spelling);
char *setting_as_flag(const Setting *setting);
char *setting_as_variable(const Setting *setting);
char *setting_as_quoted_key(const Setting *setting);
/* What to tell whoever wrote that in place of a setting. */
char *setting_hint(const char *spelling, char *(*spell)(const Setting *));

/* The same setting for one signal alone. */
Setting setting_for_signal(const Setting *setting, int signal);

#define SETTING_ERROR ERROR_DOMAIN("setting")

/* An error's code, if a secret or a certificate is at fault. */
enum { SETTING_BAD_CREDENTIAL = 1 };

/* items ends with NULL, and has one item unless the setting is a list. */
bool setting_apply(const Setting *setting, Settings *settings, char **items, GError **error);
/* Splits a list at its commas. */
bool setting_apply_text(const Setting *setting, Settings *settings, const char *text, GError **error);
void setting_clear(const Setting *setting, Settings *settings);

static inline bool setting_is_list(const Setting *setting)
{
    return setting->kind >= KIND_CHOICES;
}
