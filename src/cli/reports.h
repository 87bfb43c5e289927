/* reports.h: the reports that a command's options ask for, wherever they are made. */
#pragma once

#include "cli/options.h"
#include "model/profile_type.h"

typedef struct {
    const char *event; /* as the user named it */
    const ProfileType *type;
} Topic;

/* Makes one report, from parameters such as HTTP takes. */
typedef GBytes *ReportMaker(const Topic *topic, const GArray *parameters, void *context, GError **error);

/* Checks all that can be checked beforehand. The first error is one of usage. */
bool reports_check_options(const Options *options, const GArray *topics, GError **error);
bool reports_check_output(const Options *options, int pid, GError **error);
/* Text and jfr for several topics go into one file, and other formats into one for each. */
bool reports_write(const Options *options, const GArray *topics, int pid, ReportMaker *make, void *context,
                   GError **error);
