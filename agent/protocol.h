/* protocol.h: all that the agent and the sidecar share. docs/protocol.md explains the exchange.
 * The two only ever meet in the same version, so any change here needs a new number in AGENT_SOCKET_PREFIX. */
#pragma once
#include "agent/sources.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>
#include <time.h>

/* The agent listens on this abstract name, followed by "<its own pid>.<random id>". */
#define AGENT_SOCKET_PREFIX "sidelight.agent-8."

/* Every version has these in the names of its socket, its buffer and its library. That is how it tells the others. */
#define ANY_AGENT_SOCKET_PREFIX "sidelight.agent"
#define FRAME_BUFFER_NAME "sidelight-frames"
#define LIBRARY_STEM "libsidelight"

#define LIBRARY_NAME LIBRARY_STEM ".so"

/* What Agent_OnAttach returns. */
enum { AGENT_LOADED = 0, AGENT_VM_NOT_READY = 101, AGENT_CANNOT_LISTEN = 102, AGENT_BAD_OPTIONS = 103 };

enum { OWNER_SILENCE_MS = 3000 };
enum { THREAD_SLOT_LIMIT = 32768, THREAD_NAME_LIMIT = 96, CLASS_NAME_LIMIT = 1024 };

typedef enum {
    SOURCE_STATE_OFF,
    SOURCE_STATE_ON,
    SOURCE_STATE_ESTIMATED,      /* as the next, but wall samples can stand in for it */
    SOURCE_STATE_SUSPENDED,      /* for as long as it would slow virtual threads down */
    SOURCE_STATE_UNSUPPORTED,    /* by this JVM */
    SOURCE_STATE_TAKEN,          /* by another agent */
    SOURCE_STATE_NO_SIGNAL,      /* each candidate already has a handler */
    SOURCE_STATE_OLD_KERNEL,     /* its perf signals would wake blocked threads */
    SOURCE_STATE_ERRNO = 0x1000, /* plus the errno of the call that was refused */
} SourceState;

/* Messages, one a packet of a SOCK_SEQPACKET socket. */

typedef enum { MESSAGE_GREETING = 1, MESSAGE_CLAIM, MESSAGE_WELCOME, MESSAGE_CONFIGURE, MESSAGE_REQUESTS } MessageType;

typedef struct {
    uint32_t type, uid_allowed;
    char library_directory[512];
} Greeting;

/* A sidecar, as it tells others where to find it. */
typedef struct {
    uint32_t pid;  /* in its own namespace; 0 for no sidecar */
    char url[252]; /* of its HTTP server */
} Owner;

/* Comes with a descriptor of the JVM's root or of the library in library_directory, as proof of shared files.
 * A claim of no buffer asks only for an introduction. */
typedef struct {
    uint32_t type, unused;
    uint64_t frame_buffer_bytes;
    Owner owner;
} Claim;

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
    WELCOME_PAGEMAP, /* where the kernel has none, a descriptor that cannot be read */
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
    uint32_t error_number;
    uint32_t prepared_for_probes; /* by its load options */
    uint64_t now;                 /* the JVM's CLOCK_MONOTONIC, which a time namespace may shift */
    uint64_t memo;                /* what an earlier owner left in Configure.memo */
    uint64_t totals;              /* the address of the AgentTotals */
    VmTables tables;
    Owner owner;
    char otel_service_name[256];
    char otel_resource_attributes[2048];
} Welcome;

/* How to get from a reference to its object. The addresses are of the JVM's variables. */
typedef struct {
    uint64_t narrow_base;
    uint32_t is_narrow, narrow_shift; /* in fields; a handle's content is never narrow */
    /* A wide one is shifted right: past the lowest of these bits, or else by so many. */
    uint32_t marks, shift;
    uint64_t stale_bits;             /* address of those that a reference has if its object may have moved, or 0 */
    uint64_t collecting;             /* address of a boolean */
    uint64_t collections;            /* address of their count, in 32 bits */
    uint32_t chunk_frames;           /* where a stack chunk's frames begin; 0 if there are no virtual threads */
    uint32_t array_length;           /* where an array keeps that */
    uint64_t class_word, class_bits; /* where in its header an object names its class */
} HeapLayout;

/* What a wrapper around the collector's allocation needs. */
typedef struct {
    uint64_t heap;                         /* address of the collector's object, or 0 if its functions are not proven */
    uint32_t new_buffer, outside;          /* their positions in its table of virtual functions */
    uint32_t takes_least_size;             /* the first of those has that parameter before the wanted size */
    uint32_t allocated_bytes;              /* in JavaThread, without the present buffer's */
    uint32_t start, top, end, usual_words; /* in JavaThread: its allocation buffer */
} AllocatorLayout;

/* The way from a blocked thread to the holder of its monitor. */
typedef struct {
    uint32_t awaited;                /* in JavaThread; 0 if the rest is not known */
    uint32_t owner, object;          /* in ObjectMonitor */
    uint32_t held_end, held_objects; /* in JavaThread, or 0: its stack of the objects that it has locked */
    uint32_t frozen_count; /* in a stack chunk, or 0: a byte that says how many of those come before its frames */
} MonitorLayout;

enum { COLLECTOR_LIMIT = 4, CAUSE_LIMIT = 64 };

/* Addresses of the JVM's performance counters, or 0. Their times are nanoseconds. */
typedef struct {
    uint64_t collections[COLLECTOR_LIMIT], collection_time[COLLECTOR_LIMIT];
    uint64_t cause, last_cause;
    uint64_t safepoints, safepoint_time, stopping_time;
    uint64_t tlab_fills; /* between the last two collections */
} PauseCounters;

/* The native methods of Unsafe that the agent wraps. Before JDK 9 their names have no 0 at the end. */
typedef enum { UNSAFE_PARK, UNSAFE_FREE, UNSAFE_REALLOCATE, UNSAFE_ALLOCATE, UNSAFE_METHODS } UnsafeMethod;
#define UNSAFE_METHOD_NAMES \
    { \
        "park", "freeMemory0", "reallocateMemory0", "allocateMemory0" \
    }

/* The C library's functions that the agent hooks on request. */
#define MEMORY_FUNCTIONS(ROW) \
    ROW(free) ROW(realloc) ROW(malloc) ROW(calloc) ROW(posix_memalign) ROW(aligned_alloc) ROW(memalign)
#define LOCK_FUNCTIONS(ROW) ROW(pthread_mutex_lock) ROW(pthread_rwlock_rdlock) ROW(pthread_rwlock_wrlock)
#define HOOKED_CONSTANT(name) HOOKED_##name,
typedef enum {
    MEMORY_FUNCTIONS(HOOKED_CONSTANT) LOCK_FUNCTIONS(HOOKED_CONSTANT) HOOKED_FUNCTIONS,
    FIRST_HOOKED_LOCK = HOOKED_pthread_mutex_lock
} HookedFunction;

/* The agent's whole knowledge of HotSpot. The first Configure of an ownership fixes it. */
typedef struct {
    uint32_t anchor_sp, anchor_pc, anchor_fp, state, os_thread, stack_base, stack_size; /* in JavaThread */
    uint32_t os_thread_id, os_thread_state;                                             /* in OSThread */
    uint32_t native_function;                                                           /* in Method */
    uint32_t state_in_java, state_in_native;
    uint32_t sample_distance; /* where a thread may keep the bytes until its next allocation sample, or 0 */
    /* In JavaThread, or 0: the id of the Java thread that it runs, and the handles of that one and of its own. */
    uint32_t running_id, running_handle, own_handle;
    uint64_t debug_flag; /* address of a boolean of libjvm to switch on, or 0 */
    /* If not 0, the address of Unsafe's pointer to its methods, and the offset in those of the pointer to each. */
    uint64_t unsafe_methods, unsafe_offsets[UNSAFE_METHODS];
    uint64_t loaded_classes, unloaded_classes; /* addresses of the JVM's counts of them, or 0 */
    HeapLayout heap;
    AllocatorLayout allocator;
    MonitorLayout monitor;
    PauseCounters pauses;
} JvmLayout;

typedef struct {
    uint32_t type, config; /* as in perf_event_attr */
} PerfCounter;

/* What the sidecar wants of one source. */
typedef struct {
    uint64_t interval;   /* nanoseconds, bytes or events */
    PerfCounter counter; /* from SOURCE_FIRST_COUNTER on */
    uint32_t on, unused;
} SourceSettings;

static inline uint64_t kernel_tick_length(void)
{
    struct timespec resolution = { .tv_nsec = 10000000 };
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return (uint64_t)resolution.tv_nsec;
}

/* No timer fires faster than the kernel's tick, and asking for that would shortchange brief threads. */
static inline uint64_t cpu_timer_interval(uint64_t asked, uint64_t tick)
{
    return (tick + asked - 1) / asked * asked;
}

/* The whole wanted state. Sending it again is the heartbeat. */
typedef struct {
    uint32_t type, generation;
    uint32_t max_stack_bytes;
    uint32_t thread_dump;        /* a new value asks for a tick at once */
    uint32_t wait_stride;        /* only the waits that begin in one part in so many of the time are timed */
    uint32_t wall_stride;        /* a tick looks at one in so many threads */
    uint64_t collection_spacing; /* if not 0, collections that are so many nanoseconds apart wake the reader */
    uint64_t slow_span;          /* the nanoseconds from which a root span is slow */
    uint64_t memo;
    JvmLayout layout;
    SourceSettings sources[SOURCE_LIMIT];
} Configure;

/* The frame buffer: a control page, then a ring of records that start on cell boundaries. */

enum { CONTROL_BYTES = 4096, CELL_BYTES = 256 };
enum { FRAME_BUFFER_MIN_BYTES = 64 << 10, FRAME_BUFFER_MAX_BYTES = 1 << 30 };

/* What the agent tells of one source. */
typedef struct {
    _Atomic uint32_t state, unused;
    _Atomic uint64_t dropped_records, dropped_count, dropped_weight; /* that found no room */
    /* The reader resets the rest. The time is that in the agent's threads, handlers and callbacks. */
    _Atomic uint64_t nanoseconds;
    _Atomic uint64_t discarded; /* samples that turned out to be of no use */
    _Atomic uint64_t passages;  /* timed waits, exceptions, new TLABs, or switches of threads with a user clock */
} SourceStatus;

typedef struct {
    _Atomic uint64_t tail;         /* the reader has freed all before this position */
    _Atomic uint64_t peak_bytes;   /* the reader resets it */
    _Atomic uint64_t awaited_tail; /* a JVM that is about to exit waits until the tail is here */
    _Atomic uint32_t awaiting;     /* a futex: 1 during that wait, which the reader ends */
    _Atomic uint32_t reader_woken;
    _Atomic uint32_t applied_generation;  /* the agent wakes the reader when it changes */
    _Atomic uint32_t untimed_threads;     /* threads for which the kernel refused a timer */
    _Atomic uint32_t user_clocks;         /* threads that have one */
    _Atomic uint32_t affordable_run;      /* from the reader: runs this long can pay for a user clock; 0 if unknown */
    _Atomic uint64_t endpoints;           /* the address of the Endpoints, while spans are followed */
    _Atomic uint64_t longest_lost_span;   /* of the slow ones whose end found no room; the reader resets it */
    _Atomic uint32_t takes_census;        /* virtual threads are in use, so a thread dump has a RECORD_CENSUS too */
    _Atomic uint32_t is_exiting;          /* in order */
    _Atomic uint32_t deadlocked_threads;  /* at the last look */
    _Atomic uint32_t is_contended;        /* threads have just been waiting for locks, to the harm of their work */
    _Atomic uint64_t direct_buffer_bytes; /* as the JDK counts them */
    _Atomic uint64_t hooked_calls[HOOKED_FUNCTIONS]; /* in this ownership */
    SourceStatus sources[SOURCE_LIMIT];
} FrameBufferControl;

/* The low bits of a cell's first word. The rest is a record's length, or a free cell's position,
 * so that a writer that slept through a lap cannot take a cell that is in use again. */
typedef enum { CELL_FREE = 1, CELL_RESERVED, CELL_COMMITTED, CELL_SKIPPED } CellState;
#define CELL_STATE_MASK ((uint64_t)CELL_BYTES - 1)

typedef enum {
    RECORD_SAMPLE = 1,
    RECORD_TICK,
    RECORD_LIVE_OBJECTS,
    RECORD_CALL,
    RECORD_SPAN_END,
    RECORD_SPAN_LEFT,
    RECORD_CENSUS,
    RECORD_LOCKS,
    RECORD_PAUSE,
} RecordType;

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
    SAMPLE_VIRTUAL = 1 << 6,        /* its frames, name and span are a virtual thread's */
    SAMPLE_UNMOUNTED = 1 << 7,      /* it is all frozen, and thread_state is an UnmountedState */
    SAMPLE_CARRIER = 1 << 8,        /* of a carrier that runs no virtual thread */
    SAMPLE_HEAP_MOVED = 1 << 9,     /* so its name or its frozen frames could not be read */
    SAMPLE_OBJECT_HEADER = 1 << 10, /* alloc: that tells its class, and so its count */
    SAMPLE_IN_HOOK = 1 << 11,       /* its top frames are the agent's */
    SAMPLE_NO_HOLDER = 1 << 12,     /* holders: the lock is being handed over, or readers share it */
    SAMPLE_HOLDER_UNKNOWN = 1 << 13,
    SAMPLE_OF_LOCK = 1 << 14, /* its object_id is the number of an AwaitedLock, whose class is its leaf */
};

typedef enum { UNMOUNTED_NOT_STARTED, UNMOUNTED_RUNNABLE, UNMOUNTED_BLOCKED, UNMOUNTED_WAITING } UnmountedState;

/* A piece of a virtual thread's stack that was on the heap. Its bytes follow, from the top frame's saved fp on. */
typedef struct {
    uint32_t copied_bytes, bytes;
} ChunkHeader;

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

typedef enum {
    LABEL_VALUE_TEXT = 1, /* modified UTF-8, which ends at a zero byte if it has one */
    LABEL_VALUE_NUMBER,   /* a uint64_t */
} LabelValueType;

/* The key and the value follow, unaligned. The key is that of a row in config/labels.c, or of one of the SampleIds. */
typedef struct {
    uint8_t type, key_bytes;
    uint16_t value_bytes;
} LabelHeader;

enum { LABEL_AREA_LIMIT = 1024 };

#define THREAD_NAME_KEY "thread.name"
#define VIRTUAL_ID_KEY "thread.virtual_id"

enum { SPAN_NAME_LIMIT = 192 };
enum {
    SPAN_IS_SLOW = 1 << 0,
    SPAN_PAST_ENDPOINT_LIMIT = 1 << 1,
    SPAN_IS_WATCHED = 1 << 2, /* a RECORD_SPAN_LEFT follows if the thread leaves before the end */
};

/* A root span, which is one request, and a thread that works for it. Times are on the JVM's clock. */
typedef struct {
    uint64_t trace[2]; /* 0 for a listed method that no tracer knows of */
    uint64_t span, start;
    uint64_t end;                             /* 0 while it runs. From then on its name is final */
    uint32_t thread_id, entered_milliseconds; /* both wrap */
    uint32_t flags, unused;
} SpanFacts;

/* RECORD_SPAN_END is for spans that are slow or have been sampled. Variable part: the name. */
typedef struct {
    RecordHeader header;
    SpanFacts facts;
} SpanRecord;

enum { ENDPOINT_LIMIT = 500, LATENCY_CLASSES = 256, DURATION_UNIT_SHIFT = 10, CLASSES_IN_A_DOUBLING = 8 };

typedef struct {
    char name[SPAN_NAME_LIMIT];
    _Atomic uint32_t requests[LATENCY_CLASSES]; /* that have ended; they wrap */
} Endpoint;

/* It is in the JVM's own memory. The first entry has no name, and stands for all that came past the limit. */
typedef struct {
    _Atomic uint64_t named;
    Endpoint list[1 + ENDPOINT_LIMIT];
} Endpoints;

static inline uint32_t latency_class(uint64_t nanoseconds)
{
    uint64_t units = nanoseconds >> DURATION_UNIT_SHIFT;
    int doublings = units < CLASSES_IN_A_DOUBLING ? 0 : __builtin_clzll(CLASSES_IN_A_DOUBLING) - __builtin_clzll(units);
    uint64_t number = (uint64_t)doublings * CLASSES_IN_A_DOUBLING + (units >> doublings);
    return number < LATENCY_CLASSES ? (uint32_t)number : LATENCY_CLASSES - 1;
}

static inline uint64_t latency_class_start(uint32_t number)
{
    uint32_t doublings = number < CLASSES_IN_A_DOUBLING ? 0 : number / CLASSES_IN_A_DOUBLING - 1;
    return (uint64_t)(number - doublings * CLASSES_IN_A_DOUBLING) << doublings << DURATION_UNIT_SHIFT;
}

enum { OBJECT_HEADER_WORDS = 3 };

/* Variable part: kernel addresses (leaf first), both segments, the chunks (innermost first), the signature of the
 * leaf's class, SpanFacts and the span's name, and the labels.
 * A sample of SOURCE_SPANS is a look at a thread in a slow span. Its weight is the time since the look before.
 * An unmounted one of SOURCE_WALL stands for count threads, and for weight nanoseconds of theirs. */
typedef struct {
    RecordHeader header;
    uint16_t source, flags;
    uint32_t tid;
    uint32_t thread_key; /* the slot in its low half; it changes when the slot is reused */
    uint16_t thread_state, os_thread_state;
    uint64_t count, weight;
    uint64_t object_id; /* not 0 if LiveObject records may name this allocation; or the number of its census */
    FrameAnchor anchor;
    union {
        uint64_t registers[REGISTER_LIMIT];
        uint64_t object_header[OBJECT_HEADER_WORDS];
    };
    StackSegment segments[2];
    uint16_t kernel_frames, class_name_bytes, label_bytes, span_bytes;
    uint32_t frozen_bytes, unused;
} SampleRecord;

static inline uint32_t thread_key_slot(uint32_t key)
{
    return key & 0xffff;
}

/* A wall sample only tells where a thread now is. The ticks tell for how long it stays there. */
typedef enum { TICK_ABSENT, TICK_AS_TOLD, TICK_DROPPED } TickMark;

/* Variable part: a TickMark byte for each thread slot that was looked at: the first, and on from there by the stride.
 */
typedef struct {
    RecordHeader header;
    uint64_t thread_dump; /* not 0 on the tick that answers Configure.thread_dump */
    uint32_t first_slot, stride;
} TickRecord;

/* Follows the unmounted samples of one look at the virtual threads. */
typedef struct {
    RecordHeader header;
    uint64_t thread_dump; /* as for a tick */
    uint64_t threads;     /* mounted ones too */
} CensusRecord;

/* In nanoseconds. Two such times may pass before a cycle is seen, and three more before it is a deadlock. */
#define LONGEST_HOLDERS_PERIOD UINT64_C(2500000000)

enum { AWAITED_LOCK_LIMIT = 64, NO_LOCK = UINT16_MAX };

/* A monitor or an exclusive lock that a thread waits for. */
typedef struct {
    uint64_t object_header[OBJECT_HEADER_WORDS];
    uint16_t holder_awaits; /* the position of another, or NO_LOCK */
    uint16_t deadlock;      /* the number of its cycle, from 1; or 0 */
    uint32_t unused;
    char holder_name[THREAD_NAME_LIMIT];
} AwaitedLock;

typedef struct {
    uint64_t virtual_id; /* or 0 */
    uint32_t tid;        /* 0 for a virtual thread */
    uint32_t lock;       /* its position */
} LockWaiter;

/* One look at who waits for what. Its samples follow. Variable part: the AwaitedLock entries, then LockWaiter ones. */
typedef struct {
    RecordHeader header;
    uint64_t thread_dump;  /* as for a tick */
    uint64_t first_number; /* of its locks; each look goes on counting */
    uint32_t lock_count, unused;
} LocksRecord;

typedef enum {
    PAUSE_COLLECTION,
    PAUSE_OPERATION,
    PAUSE_STOPPING /* mostly the time until all threads stood still */
} PauseKind;

/* The JVM's threads have stood still. */
typedef struct {
    RecordHeader header;
    uint64_t start, duration;
    uint64_t gc_call;     /* the number of the last call of System.gc() */
    uint32_t kind, count; /* counters cannot tell several in one tenth of a second apart */
    uint32_t collector;   /* COLLECTOR_LIMIT if that is not known */
    char cause[CAUSE_LIMIT];
} PauseRecord;

#define PAUSE_BOUNDS 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10 /* in seconds */
enum { PAUSE_BOUND_COUNT = 12, EXCEPTION_CLASS_LIMIT = 200, EXCEPTION_SIGNATURE_LIMIT = 192 };

typedef struct {
    _Atomic uint64_t count;
    char signature[EXCEPTION_SIGNATURE_LIMIT];
} ExceptionCount;

/* Exact counts, over all ownerships. It is in the JVM's own memory. */
typedef struct {
    _Atomic uint64_t pauses[COLLECTOR_LIMIT][PAUSE_BOUND_COUNT]; /* up to each bound, and above the one before */
    _Atomic uint64_t exception_classes;
    ExceptionCount exceptions[1 + EXCEPTION_CLASS_LIMIT]; /* the first stands for the classes past the limit */
} AgentTotals;

typedef struct {
    uint64_t id, count, weight;
} LiveObject;

/* Variable part: every LiveObject that the source tracks. Any other id up to last_id is gone. */
typedef struct {
    RecordHeader header;
    uint32_t source, unused;
    uint64_t last_id;
    uint64_t collected_id; /* objects with a lower id have survived a collection */
} LiveObjectsRecord;

/* A call of a probed method has ended. Variable part: the thread's name. */
typedef struct {
    RecordHeader header;
    uint32_t probe, threw;
    uint64_t thread_id, start, duration;
} CallRecord;

/* Agent requests. MESSAGE_REQUESTS has two descriptors: a stream socket, and a sealed memfd for the probes'
 * counters. On the socket, each request gets one reply; both are an AgentRequestHead and its bytes. When the socket
 * closes, every class is restored. */
enum { REQUEST_SOCKET, REQUEST_COUNTERS, REQUEST_DESCRIPTORS };
enum { COUNTERS_BYTES = 512 << 10, CHANGED_CLASS_LIMIT = 2048, AGENT_REQUEST_BYTE_LIMIT = 64 << 20 };

typedef enum {
    REQUEST_START_PROBES = 1, /* a class's name, a zero, and its file; see agent/requests/probe_calls.h */
    REQUEST_LIST_CLASSES,     /* patterns for signatures, each ended by a zero; gives ListedClass entries */
    REQUEST_FETCH_CLASS,      /* argument: its id; gives its file */
    REQUEST_STAGE_CLASS,      /* argument: its id; the file that it is to get, or nothing for its own */
    REQUEST_CHANGE_CLASSES,   /* ids of 8 bytes, which get what was staged, all or none */
    REQUEST_HEAP_HISTOGRAM,   /* argument: HEAP_ bits; gives CountedClass entries, as many as the reply's argument,
                                 and then CountedReference entries */
    REQUEST_START_SPANS,      /* as for probes; argument: SPANS_ bits. Again, it takes every thread out of its span */
    REQUEST_LOAD_CLASS,       /* argument: a class's id; a name for that one's loader. Gives the id as the argument */
    REQUEST_DEFINE_CLASS,     /* the same with a zero and a file, which is left out to ask again. Also gives the text of
                                 the class's check(); if that is null, the argument is 0 */

    /* Takes a class's signature, with or without its package, and as the argument how many to give. Gives CountedPath
     * entries, commonest first, and as the argument the instances that can be reached, or NO_SUCH_CLASS. */
    REQUEST_HEAP_PATHS,
    REQUEST_HEAP_INSTANCES, /* likewise, for ListedInstance entries, largest first, of all instances */
} AgentRequestType;

#define NO_SUCH_CLASS UINT64_MAX
enum { LISTING_LIMIT = 1000 };

enum { SPANS_LINK = 1 };
enum { HEAP_COLLECT_FIRST = 1, HEAP_INSTANCES = 2, HEAP_REFERENCES = 4 /* with the instances */ };

typedef struct {
    uint32_t code; /* an AgentRequestType; in a reply, a jvmtiError */
    uint32_t bytes;
    uint64_t argument;
} AgentRequestHead;

/* The first words of the counters. They only rise. */
enum {
    COUNTER_ANNOUNCEMENTS, /* whenever a new list of classes would differ */
    COUNTER_METHOD_SPANS,  /* calls of listed methods that were requests */
    COUNTER_NESTED_CALLS,  /* and those inside them */
};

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

/* Its PathLink entries follow, from the root on. One with none stands for the instances that were not traced. */
typedef struct {
    uint64_t instances, links;
} CountedPath;

/* An object's class and its field that leads on, or a class and its static field. Both texts follow. */
typedef struct {
    uint16_t root; /* of the first: a jvmtiHeapReferenceKind */
    uint16_t is_after_gap, signature_bytes, field_bytes;
} PathLink;

typedef struct {
    uint64_t bytes, object_id; /* as in its sample, or 0 */
    int64_t length;            /* of an array, or -1 */
} ListedInstance;

/* What the probes' class passes to its native method, beside the probe's number. */
enum { REPORT_STACK = 1, REPORT_CALL = 2, REPORT_THROWN = 4 };

_Static_assert(sizeof(FrameBufferControl) <= CONTROL_BYTES, "the control page is full");
_Static_assert(ATOMIC_LONG_LOCK_FREE == 2, "signal handlers need lock-free atomics");
