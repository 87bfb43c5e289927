/* ownership.h: all that exists only while a sidecar owns the agent. Listener only. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>

/* Fills in the welcome and, if the claim is granted, descriptors that the caller closes. */
ClaimResult ownership_begin(const Claim *claim, Welcome *welcome, int descriptors[WELCOME_DESCRIPTORS]);
/* Returns false if the sidecar asked for something impossible. */
bool ownership_configure(const Configure *wanted);
void ownership_end(void);
/* Does what is due, and returns when to be called again: UINT64_MAX if only a message or the worker's
 * news can bring work. */
uint64_t ownership_run(uint64_t now);
