#include "bytecode/tracers.h"

#include "base/embedded.h"
#include "base/text.h"

EMBEDDED(otel_hooks_class);
EMBEDDED(brave_hooks_class);

#define OTEL "io/opentelemetry/"
#define SHADED_OTEL "io/opentelemetry/javaagent/shaded/io/opentelemetry/"
#define OTEL_HOOKS "sidelight/OtelHooks1"
#define AGENT_HOOKS "sidelight/OtelAgentHooks1"

/* clang-format off */
#define THIS { STEP_PARAMETER, 0 }
#define PARAMETER(number) { STEP_PARAMETER, (number) }
#define FIELD(name) { STEP_FIELD, 0, (name) }
#define OF_A_NAME "(Ljava/lang/String;)"

#define OTEL_SPAN_HOOKS { \
    { "updateName", OF_A_NAME, "renamed", { THIS, PARAMETER(1) } }, \
    { "end", "()", "ended", { THIS } }, \
    { "end", "(JLjava/util/concurrent/TimeUnit;)", "ended", { THIS } } }

/* A span that is not sampled is a PropagatedSpan. A scope may refuse to close, so the storage is asked afterwards. */
static const HookedClass otel_classes[] = {
    { "api/trace/PropagatedSpan", true, OTEL_SPAN_HOOKS },
    { "context/ThreadLocalContextStorage", true, { { "attach", "(L*/Context;)", "switched", .at_exit = true } } },
    { "context/ThreadLocalContextStorage$ScopeImpl", true, { { "close", "()", "switched", .at_exit = true } } },
    { OTEL "sdk/trace/SdkSpan", false, OTEL_SPAN_HOOKS },
    { OTEL "sdk/trace/SdkSpanBuilder", false,
      { { "startSpan", "()", "started", { { STEP_RESULT }, FIELD("parent"), FIELD("spanName") }, true } } },
    { 0 },
};

#define BRAVE_NAME_HOOK { "name", OF_A_NAME, "named", { FIELD("context"), PARAMETER(1) } }
#define BRAVE_FINISH_HOOK(parameters) { "finish", (parameters), "finished", { THIS, FIELD("context") } }
#define BRAVE_SPAN_HOOKS { \
    BRAVE_NAME_HOOK, BRAVE_FINISH_HOOK("()"), BRAVE_FINISH_HOOK("(J)"), \
    { "start", "()", "started", { FIELD("context") } }, \
    { "start", "(J)", "started", { FIELD("context") } }, \
    { "abandon", "()", "abandoned", { THIS, FIELD("context") } }, \
    { "flush", "()", "abandoned", { THIS, FIELD("context") } } }

static const HookedClass brave_classes[] = {
    { "Tracer", true, { { "newScopedSpan", "(L*/TraceContext;L*/TraceContext;Ljava/lang/String;)", "startedAs",
                          { PARAMETER(2), PARAMETER(3) } } } },
    { "RealSpan", true, BRAVE_SPAN_HOOKS },
    { "NoopSpan", true, BRAVE_SPAN_HOOKS },
    { "RealScopedSpan", true, { BRAVE_NAME_HOOK, BRAVE_FINISH_HOOK("()") } },
    { "NoopScopedSpan", true, { BRAVE_NAME_HOOK, BRAVE_FINISH_HOOK("()") } },
    { "propagation/ThreadLocalCurrentTraceContext", true,
      { { "newScope", "(L*/TraceContext;)", "switched", { PARAMETER(1) } } } },
    { "propagation/ThreadLocalCurrentTraceContext$RevertToNullScope", true, { { "close", "()", "left" } } },
    { "propagation/ThreadLocalCurrentTraceContext$RevertToPreviousScope", true,
      { { "close", "()", "switched", { FIELD("previous") } } } },
    { 0 },
};

/* Context is also the start of ContextStorage and of ContextStorageProvider, and Span that of SpanContext. */
#define OTEL_RENAMES(prefix, own_name) { \
    "sidelight/Context", prefix "context/Context", "sidelight/Span", prefix "api/trace/Span", \
    OTEL_HOOKS, (own_name), NULL }

static const char *const agent_renames[] = OTEL_RENAMES(SHADED_OTEL, AGENT_HOOKS);
static const char *const sdk_renames[] = OTEL_RENAMES(OTEL, OTEL_HOOKS);
static const char *const brave_renames[] = {
    "sidelight/Tracing", "brave/Tracing",
    "sidelight/SpanCustomizer", "brave/SpanCustomizer",
    "sidelight/TraceContext", "brave/propagation/TraceContext",
    "sidelight/CurrentTraceContext", "brave/propagation/CurrentTraceContext",
    "sidelight/ThreadLocalCurrentTraceContext", "brave/propagation/ThreadLocalCurrentTraceContext",
    NULL,
};
/* clang-format on */

static GBytes *renamed(const void *file, size_t bytes, const char *const *pairs)
{
    g_autoptr(GBytes) original = g_bytes_new_static(file, bytes);
    return class_file_rename(original, pairs);
}

static GBytes *agent_file(void)
{
    return renamed(otel_hooks_class, EMBEDDED_BYTES(otel_hooks_class), agent_renames);
}

static GBytes *sdk_file(void)
{
    return renamed(otel_hooks_class, EMBEDDED_BYTES(otel_hooks_class), sdk_renames);
}

static GBytes *brave_file(void)
{
    return renamed(brave_hooks_class, EMBEDDED_BYTES(brave_hooks_class), brave_renames);
}

const Tracer tracers[TRACER_COUNT] = {
    { "the OpenTelemetry Java agent", OTEL_ANCHOR, SHADED_OTEL, AGENT_HOOKS, otel_classes, agent_file },
    { "the OpenTelemetry SDK", OTEL_ANCHOR, OTEL, OTEL_HOOKS, otel_classes, sdk_file },
    { "Brave", BRAVE_ANCHOR, "brave/", "sidelight/BraveHooks1", brave_classes, brave_file },
};

char *tracer_class_name(const Tracer *tracer, const HookedClass *class)
{
    return g_strconcat(class->is_shaded ? tracer->prefix : "", class->name, NULL);
}

bool hook_fits(const Hook *hook, const ClassMethod *method)
{
    if (!hook->method || strcmp(hook->method, method->name) != 0 || (method->access & (ACCESS_BRIDGE | ACCESS_STATIC)))
        return false;
    g_autofree char *parameters = g_strndup(method->descriptor, strcspn(method->descriptor, ")") + 1);
    return text_matches(hook->parameters, parameters);
}

Insertion hook_insertion(const Tracer *tracer, const Hook *hook)
{
    static const char *const descriptors[STEP_LIMIT] = {
        "()V",
        "(Ljava/lang/Object;)V",
        "(Ljava/lang/Object;Ljava/lang/Object;)V",
        "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)V",
    };
    Insertion insertion = { 0 };
    Step *steps = hook->at_exit ? insertion.exit : insertion.entry;
    size_t count = 0;
    for (; count < G_N_ELEMENTS(hook->arguments) && hook->arguments[count].kind != STEP_NONE; count++)
        steps[count] = hook->arguments[count];
    steps[count] = (Step){ STEP_CALL, 0, hook->call, tracer->hooks_class, descriptors[count] };
    return insertion;
}
