/* reports.h: writes the reports that a command's options ask for, whether a sidecar makes them or the command.
 * `reported` is an array of ReportedEvent.
 * Threads: the command's only thread.
 * Memory: the reports of one output file at a time. */
#pragma once

#include "cli/options.h"
#include "model/profile_type.h"

typedef struct {
    const char *name; /* as the user gave it */
    const ProfileType *type;
} ReportedEvent;

/* Makes one report, from parameters such as HTTP takes. */
typedef GBytes *ReportMaker(const ReportedEvent *event, const GArray *parameters, void *context, GError **error);

/* The column that the options ask to see in a report for people. */
int reports_shown_column(const Options *options, const ProfileType *type);
bool reports_are_recordings(const Options *options);
/* Checks all that can be checked beforehand. The first error is one of usage. */
bool reports_check_options(const Options *options, const GArray *reported, GError **error);
bool reports_check_output(const Options *options, int pid, GError **error);
/* Text and jfr for several events go into one file, and other formats into one for each. */
bool reports_write(const Options *options, const GArray *reported, int pid, ReportMaker *make, void *context,
                   GError **error);
