/* otlp_profiles.h: profiles as OTLP export requests, in the subset that all known receivers take. Pure functions;
 * the caller releases the results. */
#pragma once
#include "model/profile.h"

/* Whether OTLP has a sample type for the column. Of time profiles it has one, not two. */
bool otlp_has_column(const ProfileType *type, int column);
/* One column of a run of rows. NULL if all its values are zero. */
GBytes *otlp_encode_part(const Profile *profile, int column, guint first_row, guint row_count);
