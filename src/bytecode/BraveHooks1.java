package sidelight;

/**
 * What the hooks in Brave's classes call; tracers.c says where they are. A JVM keeps it for good, so any change needs a
 * new number in its name.
 */
public final class BraveHooks1 {
    private BraveHooks1() {}

    /** Returns why this tracer cannot be followed, or an empty text; or null while it is not set up. */
    public static String check() {
        Tracing tracing = Tracing.current();
        if (tracing == null) return null;
        Object storage = tracing.currentTraceContext();
        // The strict one passes everything on to the other.
        if (storage instanceof ThreadLocalCurrentTraceContext ||
            storage.getClass().getName().equals("brave.propagation.StrictCurrentTraceContext")) {
            return "";
        }
        return "the application keeps its context in a storage of its own, ".concat(storage.getClass().getName());
    }

    private static int rootKey(TraceContext ids) {
        return Long.hashCode(ids.localRootId());
    }

    private static int spanKey(TraceContext ids) {
        return Long.hashCode(ids.spanId());
    }

    private static void open(Object context, Object name, boolean starts) {
        try {
            TraceContext ids = (TraceContext) context;
            if (!ids.isLocalRoot()) return;
            SidelightSpans1.openRoot(rootKey(ids), spanKey(ids), 0, ids.traceIdHigh(), ids.traceId(), ids.spanId(),
                                     (String) name, starts);
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    private static void close(Object span, Object context, boolean abandoned) {
        try {
            TraceContext ids = (TraceContext) context;
            if (!ids.isLocalRoot()) return;
            SidelightSpans1.close(rootKey(ids), spanKey(ids), 0, abandoned);
            if (SidelightSpans1.links && !abandoned) {
                ((SpanCustomizer) span).tag(SidelightSpans1.LINK_ATTRIBUTE, ids.spanIdString());
            }
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    public static void switched(Object context) {
        try {
            TraceContext ids = (TraceContext) context;
            if (ids == null) {
                SidelightSpans1.leave();
            } else {
                SidelightSpans1.enter(rootKey(ids), spanKey(ids));
            }
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    public static void left() {
        switched(null);
    }

    public static void started(Object context) {
        open(context, null, true);
    }

    public static void startedAs(Object context, Object name) {
        open(context, name, true);
    }

    public static void named(Object context, Object name) {
        open(context, name, false);
    }

    public static void finished(Object span, Object context) {
        close(span, context, false);
    }

    public static void abandoned(Object span, Object context) {
        close(span, context, true);
    }
}

// These only let it compile. The sidecar puts the names of the tracer's own types in their place.

abstract class CurrentTraceContext {}

abstract class ThreadLocalCurrentTraceContext {}

interface SpanCustomizer {
    SpanCustomizer tag(String key, String value);
}

abstract class Tracing {
    static Tracing current() {
        return null;
    }

    abstract CurrentTraceContext currentTraceContext();
}

abstract class TraceContext {
    abstract boolean isLocalRoot();

    abstract long localRootId();

    abstract long traceIdHigh();

    abstract long traceId();

    abstract long spanId();

    abstract String spanIdString();
}
