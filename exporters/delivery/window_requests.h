/* window_requests.h: a window as requests that fit the known backends' limits. Each has one profile,
 * because a backend may take one profile of a request and fail another, and a retry would count it twice. */
#pragma once
#include "exporters/delivery/outbox.h"
#include "profile/profile.h"

/* admitted_threads is as in ProfileOptions. */
void window_requests_add(Outbox *outbox, Lane lane, Window *window, const ProfileType *type,
                         GHashTable *admitted_threads);
