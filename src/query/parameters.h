/* parameters.h: the parameters of a request, as a list of Attribute whose keys may repeat. A parser leaves its
 * result alone if the parameter is not there. Lists of names end with NULL.
 * Threads: any; it keeps no state. A list owns its texts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

const char *parameters_get(const GArray *parameters, const char *name); /* the last, or NULL */
GStrv parameters_get_all(const GArray *parameters, const char *name);   /* those that are not empty, or NULL */
void parameters_add(GArray *parameters, const char *name, const char *value);
void parameters_add_all(GArray *parameters, const GArray *others); /* which may be NULL */
char *parameters_encode(const GArray *parameters);                 /* as a query string */

bool parameters_check_names(const GArray *parameters, const char *const *known, GError **error);
bool parameters_check_handle(const char *name, GError **error); /* of a collection or of probes */
bool parameters_parse_switch(const GArray *parameters, const char *name, bool *value, GError **error);
bool parameters_parse_choice(const GArray *parameters, const char *name, const char *const *choices, int *index,
                             GError **error);
bool parameters_parse_count(const GArray *parameters, const char *name, int64_t lowest, int64_t highest, int64_t *count,
                            GError **error);
/* A decimal number of seconds, to the millisecond. */
bool parameters_parse_seconds(const GArray *parameters, int64_t longest, int64_t *duration, GError **error);
bool parameters_parse_duration(const GArray *parameters, const char *name, int64_t *duration, GError **error);
bool parameters_parse_time(const GArray *parameters, const char *name, int64_t now, int64_t *time, GError **error);
