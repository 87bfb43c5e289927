/* background.h: the process that stays behind after `start`, to end the sampling in time or to write its files. A JVM
 * has one at most, which `stop` finds by an abstract socket.
 * Ownership: the caller closes the socket.
 * Threads: the command's only thread, since it forks and changes the signal mask. */
#pragma once

#include "cli/jvm_client.h"

/* Returns the socket, or -1 if that JVM has such a process already. */
int background_claim(const JvmClient *client, GError **error);
/* On success the command exits with 0, and this returns in the process that stays behind. */
bool background_enter(GError **error);
/* Returns true at that time; or false as soon as `stop` or a signal comes, or the collection at the path has ended. */
bool background_wait(JvmClient *client, const char *path, int socket, int64_t until);
/* Tells a `stop` that waits how it went. */
void background_answer(int socket, bool has_written, const GError *error);

/* For `stop`: ends that JVM's process, if there is one, and waits for its last file. */
bool background_end(const JvmClient *client, bool *has_written, GError **error);
