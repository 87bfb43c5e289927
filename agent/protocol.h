/* protocol.h: all that the agent and the sidecar share. docs/protocol.md explains the exchange.
 * An agent can never be unloaded, so nothing here may move or change its meaning. Structures grow
 * at their end; a reader takes fields that it did not receive as zero and skips unknown types. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>

enum { PROTOCOL_VERSION = 2, OWNER_SILENCE_MS = 3000 };

/* The agent listens on this abstract name, followed by "<its own pid>.<random id>". */
#define AGENT_SOCKET_PREFIX "sidelight.agent."

#define LIBRARY_NAME "libsidelight.so"

/* What Agent_OnAttach returns. */
enum { AGENT_LOADED = 0, AGENT_VM_NOT_READY = 101, AGENT_CANNOT_LISTEN = 102, AGENT_BAD_OPTIONS = 103 };

typedef enum {
    SOURCE_CPU,
    SOURCE_WALL,
    SOURCE_ALLOC,
    SOURCE_MONITOR,
    SOURCE_PARK,
    SOURCE_LIVE,
    SOURCE_PERF_CLOCK, /* takes the place of the CPU timers; its samples arrive as SOURCE_CPU */
    SOURCE_FIRST_COUNTER,
    SOURCE_CALLS = 15, /* of probed methods */
    SOURCE_LIMIT = 16,
    SOURCE_UPKEEP = SOURCE_PERF_CLOCK, /* in source_nanoseconds: what no interval changes */
} Source;

enum {
    FIRST_COUNTERS = 4,
    COUNTER_LIMIT = 8,
    THREAD_SLOT_LIMIT = 32768,
    THREAD_NAME_LIMIT = 96,
    CLASS_NAME_LIMIT = 1024
};

typedef enum {
    SOURCE_STATE_OFF,
    SOURCE_STATE_ON,
    SOURCE_STATE_UNSUPPORTED,    /* by this JVM */
    SOURCE_STATE_TAKEN,          /* by another agent */
    SOURCE_STATE_NO_SIGNAL,      /* each candidate already has a handler */
    SOURCE_STATE_OLD_KERNEL,     /* its perf signals would wake blocked threads */
    SOURCE_STATE_ERRNO = 0x1000, /* plus the errno of the call that was refused */
} SourceState;

/* Messages, one a packet of a SOCK_SEQPACKET socket. */

typedef enum { MESSAGE_GREETING = 1, MESSAGE_CLAIM, MESSAGE_WELCOME, MESSAGE_CONFIGURE, MESSAGE_ERRANDS } MessageType;

typedef struct {
    uint32_t type, version;
    uint32_t uid_allowed, reserved;
    char library_directory[512];
} Greeting;

/* Comes with descriptors of the JVM's root or of library_directory, as proof of shared files. From version 2 on, the
 * library in that directory is proof too, and a claim of no buffer asks only for an introduction. */
typedef struct {
    uint32_t type, version;
    uint64_t frame_buffer_bytes;
    char owner[128];
} Claim;

enum { CLAIM_PROOF_LIMIT = 2 };

typedef enum {
    CLAIM_GRANTED,
    CLAIM_NO_PROOF,
    CLAIM_OWNED,
    CLAIM_TRY_AGAIN, /* the JVM is starting, or the last ownership is still ending */
    CLAIM_NO_MEMORY_ACCESS,
    CLAIM_NO_RESOURCES,
    CLAIM_INTRODUCED, /* with one descriptor, of /proc/self */
} ClaimResult;

typedef enum {
    WELCOME_FRAME_BUFFER,
    WELCOME_WAKE,
    WELCOME_MEMORY,
    WELCOME_MAPS,
    WELCOME_PROC,
    WELCOME_ROOT,
    WELCOME_DESCRIPTORS,
} WelcomeDescriptor;

/* Room for the descriptors of any message. */
typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(WELCOME_DESCRIPTORS * sizeof(int))];
} DescriptorBuffer;

/* One of HotSpot's self-describing tables: where it is, and where an entry keeps each column. */
typedef struct {
    uint64_t entries, stride;
    uint64_t type_name, field_name, is_static, value, address;
} VmTable;

typedef struct {
    VmTable fields, types, constants;
} VmTables;

typedef struct {
    uint32_t type, result;
    uint32_t error_number, reserved;
    uint64_t now;  /* the JVM's CLOCK_MONOTONIC, which a time namespace may shift */
    uint64_t memo; /* what an earlier owner left in Configure.memo */
    VmTables tables;
    char owner[128];
    char otel_service_name[256];
    char otel_resource_attributes[2048];
    uint32_t prepared_for_probes, unused; /* by its load options */
} Welcome;

/* The agent's whole knowledge of HotSpot. The first Configure of an ownership fixes it. */
typedef struct {
    uint32_t anchor_sp, anchor_pc, anchor_fp, state, os_thread, stack_base, stack_size; /* in JavaThread */
    uint32_t os_thread_id, os_thread_state;                                             /* in OSThread */
    uint32_t native_function;                                                           /* in Method */
    uint32_t state_in_java;
    uint32_t sample_distance; /* where a thread may keep the bytes until its next allocation sample, or 0 */
    uint64_t debug_flag;      /* address of a boolean of libjvm to switch on, or 0 */
} ThreadLayout;

typedef struct {
    uint32_t type, config; /* as in perf_event_attr */
} PerfCounter;

/* The whole wanted state. Sending it again is the heartbeat. */
typedef struct {
    uint32_t type, generation;
    uint32_t sources; /* a bit for each Source */
    uint32_t max_stack_bytes;
    uint32_t census, reserved; /* a new value asks for a tick of no weight, at once */
    uint64_t memo;
    uint64_t intervals[SOURCE_LIMIT]; /* nanoseconds, bytes or events */
    PerfCounter counters[FIRST_COUNTERS];
    ThreadLayout layout;
    /* From version 2 on: */
    PerfCounter more_counters[COUNTER_LIMIT - FIRST_COUNTERS];
    uint32_t wait_stride;        /* only the waits that begin in one part in so many of the time are timed */
    uint32_t state_in_native;    /* if not 0, a thread in that state that waits in the kernel has its sp and pc told */
    uint64_t collection_spacing; /* if not 0, the least nanoseconds between collections that wake the reader */
    /* If not 0, the address of Unsafe's pointer to its methods, and the offset in those of the pointer to park. */
    uint64_t unsafe_methods, park_offset;
} Configure;

/* The frame buffer: a control page, then a ring of records that start on cell boundaries. */

enum { CONTROL_BYTES = 4096, CELL_BYTES = 64 };
enum { FRAME_BUFFER_MIN_BYTES = 64 << 10, FRAME_BUFFER_MAX_BYTES = 1 << 30 };

typedef struct {
    _Atomic uint64_t count, weight;
} DropCounter;

typedef struct {
    _Atomic uint64_t tail;       /* the reader has freed all before this position */
    _Atomic uint64_t peak_bytes; /* the reader resets it */
    _Atomic uint32_t reader_woken;
    _Atomic uint32_t applied_generation;
    _Atomic uint32_t untimed_threads; /* threads for which the kernel refused a timer */
    _Atomic uint32_t reserved;
    _Atomic uint32_t source_states[SOURCE_LIMIT];
    DropCounter dropped[SOURCE_LIMIT];
    _Atomic uint64_t dropped_records[SOURCE_LIMIT];
    /* The reader resets these. Time in the agent's threads, handlers and callbacks, by source from version 2 on: */
    _Atomic uint64_t agent_nanoseconds, source_nanoseconds[SOURCE_LIMIT];
    _Atomic uint64_t timed_waits[SOURCE_LIMIT];
} FrameBufferControl;

/* The low bits of a cell's first word. The rest is a record's length, or a free cell's position,
 * so that a writer that slept through a lap cannot take a cell that is in use again. */
typedef enum { CELL_FREE = 1, CELL_RESERVED, CELL_COMMITTED, CELL_SKIPPED } CellState;
#define CELL_STATE_MASK ((uint64_t)CELL_BYTES - 1)

typedef enum { RECORD_SAMPLE = 1, RECORD_TICK, RECORD_LIVE_OBJECTS, RECORD_CALL } RecordType;

typedef struct {
    uint64_t cell_word;
    uint16_t type, fixed_bytes; /* the variable part starts after fixed_bytes */
    uint32_t variable_bytes;
    uint64_t time;
} RecordHeader;

enum {
    SAMPLE_HAS_REGISTERS = 1 << 0,
    SAMPLE_JAVA_THREAD = 1 << 1,
    SAMPLE_STACK_CUT = 1 << 2,      /* the stack goes on beyond the last segment */
    SAMPLE_IN_JAVA = 1 << 3,        /* wall: no stack; the nearest CPU sample has it */
    SAMPLE_UNSAMPLED = 1 << 4,      /* cpu: time that the kernel counted and no sample saw */
    SAMPLE_ONLY_SP_AND_PC = 1 << 5, /* of the registers */
};

/* In DWARF's order. */
#ifdef __aarch64__
enum { REGISTER_LIMIT = 33 };
#else
enum { REGISTER_LIMIT = 17 };
#endif

typedef struct {
    uint64_t sp, pc, fp;
} FrameAnchor;

typedef struct {
    uint64_t address, bytes;
} StackSegment;

/* Variable part: kernel addresses (leaf first), both segments, thread name, class signature. */
typedef struct {
    RecordHeader header;
    uint16_t source, flags;
    uint32_t tid;
    uint32_t thread_key; /* the slot in its low half; it changes when the slot is reused */
    uint16_t thread_state, os_thread_state;
    uint64_t count, weight;
    uint64_t object_id; /* not 0 if LiveObject records may name this allocation */
    FrameAnchor anchor;
    uint64_t registers[REGISTER_LIMIT];
    StackSegment segments[2];
    uint16_t kernel_frames, thread_name_bytes, class_name_bytes, reserved;
} SampleRecord;

static inline uint32_t thread_key_slot(uint32_t key)
{
    return key & 0xffff;
}

/* A wall sample only tells where a thread now is. Ticks hand out the weight. */
typedef enum { TICK_ABSENT, TICK_AS_TOLD, TICK_DROPPED } TickMark;

/* Variable part: a TickMark byte for each thread slot. */
typedef struct {
    RecordHeader header;
    uint64_t count, weight;
    uint32_t census, reserved; /* not 0 on the tick that answers Configure.census */
} TickRecord;

typedef struct {
    uint64_t id, count, weight;
} LiveObject;

/* Variable part: every tracked LiveObject, by rising id. Any other id up to last_id is gone. */
typedef struct {
    RecordHeader header;
    uint64_t last_id;
    uint64_t collected_id; /* objects with a lower id have survived a collection */
    uint32_t object_bytes, reserved;
} LiveObjectsRecord;

/* A call of a probed method has ended. Variable part: the thread's name. */
typedef struct {
    RecordHeader header;
    uint32_t probe, threw;
    uint64_t thread_id, start, duration;
} CallRecord;

/* Errands, from version 2 on. MESSAGE_ERRANDS has two descriptors: a stream socket, and a sealed memfd for the probes'
 * counters. On the socket, each request gets one reply; both are an ErrandHead and its bytes. When the socket
 * closes, every class is restored. */
enum { ERRAND_SOCKET, ERRAND_COUNTERS, ERRAND_DESCRIPTORS };
enum { COUNTERS_BYTES = 512 << 10, CHANGED_CLASS_LIMIT = 2048, ERRAND_BYTE_LIMIT = 64 << 20 };

typedef enum {
    ERRAND_START_PROBES = 1, /* a class's name, a zero, and its file; see agent/probe_calls.h */
    ERRAND_LIST_CLASSES,     /* patterns for signatures, each ended by a zero; gives ListedClass entries */
    ERRAND_FETCH_CLASS,      /* argument: its id; gives its file */
    ERRAND_STAGE_CLASS,      /* argument: its id; the file that it is to get, or nothing for its own */
    ERRAND_CHANGE_CLASSES,   /* ids of 8 bytes, which get what was staged, all or none */
    ERRAND_COUNT_HEAP,       /* argument: HEAP_ bits; gives CountedClass entries, as many as the reply's argument,
                                and then CountedReference entries */
} Errand;

enum { HEAP_COLLECT_FIRST = 1, HEAP_INSTANCES = 2, HEAP_REFERENCES = 4 /* with the instances */ };

typedef struct {
    uint32_t code; /* an Errand; in a reply, a jvmtiError */
    uint32_t bytes;
    uint64_t argument;
} ErrandHead;

/* The counters' first word rises whenever a new list would differ. */
typedef struct {
    uint64_t id;
    uint32_t stale;           /* somebody else has changed it since it was fetched, and it runs as they left it */
    uint32_t signature_bytes; /* which follow */
} ListedClass;

typedef struct {
    uint64_t instances, bytes;
    uint64_t signature_bytes; /* which follow. The first entry has none: it is for classes that came too late */
} CountedClass;

typedef struct {
    uint32_t from, to; /* positions of CountedClass entries */
    uint32_t is_static, unused;
    uint64_t count;
} CountedReference;

/* What the probes' class passes to its native method, beside the probe's number. */
enum { REPORT_STACK = 1, REPORT_CALL = 2, REPORT_THROWN = 4 };

_Static_assert(sizeof(CallRecord) == 56 && sizeof(ErrandHead) == 16 && sizeof(ListedClass) == 16, "wire layout");
_Static_assert(sizeof(CountedClass) == 24 && sizeof(CountedReference) == 24, "wire layout");
_Static_assert(sizeof(Greeting) == 528 && sizeof(Claim) == 144 && sizeof(Welcome) == 2640, "wire layout");
_Static_assert(sizeof(Configure) == 312 && sizeof(FrameBufferControl) == 744, "wire layout");
_Static_assert(sizeof(SampleRecord) == 128 + 8 * REGISTER_LIMIT && sizeof(TickRecord) == 48, "wire layout");
_Static_assert(sizeof(LiveObjectsRecord) == 48, "wire layout");
_Static_assert(ATOMIC_LONG_LOCK_FREE == 2, "signal handlers need lock-free atomics");
