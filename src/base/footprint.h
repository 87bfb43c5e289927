/* footprint.h: keeps the process's resident memory to what it uses.
 * Threads: any, except where a function says otherwise. */
#pragma once

/* Before any thread starts. */
void footprint_tune_malloc(void);
/* Unmaps the libraries' code, and all constants. Most were read once: by the loader, for an attach, or for a protocol
 * that is never spoken. What is still needed comes back from the page cache. */
void footprint_drop_library_pages(void);
/* Returns freed memory to the kernel. */
void footprint_trim(void);
