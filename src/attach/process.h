/* process.h: one process, held by its /proc directory, so that a reused pid is never mistaken for it.
 * Ownership: a Process owns that directory's descriptor. The caller frees what the functions return.
 * Threads: any, until it is closed; it keeps no other state. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int pid, directory;
    uint64_t start_ticks;
    /* Set for a JVM in another PID namespace: its agent's socket. Its pid is then the one that it knows itself by. */
    char hidden_agent[64];
} Process;

typedef struct {
    uid_t uid, real_uid;
    gid_t gid;
    int own_pid; /* in its own namespace */
    uint64_t threads, descriptor_slots, mapped_bytes, data_bytes;
    bool stopped, catches_quit, has_seccomp_filter;
    bool tells_own_pid, tells_handlers; /* some kernels leave those lines out */
} ProcessStatus;

typedef enum { RUNTIME_NONE, RUNTIME_HOTSPOT, RUNTIME_OPENJ9, RUNTIME_HIDDEN_JVM } Runtime;

GArray *process_list(void); /* of pids; NULL if /proc cannot be opened */
bool process_open(Process *process, int pid);
bool process_adopt(Process *process, int directory, const char *agent); /* takes the directory of a hidden JVM */
bool process_descends_from(const Process *process, int ancestor);
void process_close(Process *process);
bool process_is_alive(const Process *process);
int64_t process_age(const Process *process);
bool process_read_status(const Process *process, ProcessStatus *status);
/* A soft limit, by its name in /proc/PID/limits. RLIM_INFINITY if there is none, or it cannot be read. */
uint64_t process_limit(const Process *process, const char *name);
/* Those with a number below the limit. 0 if they cannot be listed. */
uint64_t process_count_descriptors(const Process *process, uint64_t limit);
/* The fields of stat in a /proc directory, numbered as in proc(5), or NULL. */
GStrv process_read_stat(int directory);
int64_t process_cpu_time(GStrv fields);                               /* 0 for NULL */
bool process_has_thread(const Process *process, const char *pattern); /* of its name, with * for any text */
/* RUNTIME_HIDDEN_JVM: it looks like a JVM, but its memory map may not be read. */
Runtime process_runtime(const Process *process);
/* The path of a mapped file that has the text in it, or NULL. The caller frees it. */
char *process_find_mapping(const Process *process, const char *text);
/* cmdline or environ. Empty if it cannot be read. */
GStrv process_read_strings(const Process *process, const char *file);
bool process_shares_namespace(const Process *process, const char *kind);
bool process_signal(const Process *process, int signal);
/* The wait status of a process that has ended and was not reaped yet, or -1. */
int process_zombie_status(const Process *process);
