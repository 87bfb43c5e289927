package sidelight;

/**
 * What the hooks in OpenTelemetry's classes call; tracers.c says where they are. A JVM keeps it for good, so any change
 * needs a new number in its name. It never makes the tracer choose its context storage, since an application may yet
 * want to wrap that.
 */
public final class OtelHooks1 {
    private static final ContextStorage STORAGE = ContextStorage.defaultStorage();
    private static final int ID_DIGITS = 16;

    private OtelHooks1() {}

    /** Returns why this tracer cannot be followed, or an empty text. */
    public static String check() {
        Span.getInvalid().getSpanContext().getTraceId();
        String provider = ContextStorageProvider.class.getName();
        String chosen = System.getProperty(provider.replace(".ContextStorage", ".contextStorage"), "");
        ClassLoader loader = ContextStorageProvider.class.getClassLoader();
        String file = "META-INF/services/".concat(provider);
        Object found = loader == null ? ClassLoader.getSystemResource(file) : loader.getResource(file);
        if (found == null || chosen.equals("default")) return "";
        return "the application keeps its context in a storage of its own, which is named in ".concat(found.toString());
    }

    private static long number(String id, int from) {
        long number = 0;
        for (int i = from; i < from + ID_DIGITS; i++) {
            char digit = id.charAt(i);
            number = number << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
        }
        return number;
    }

    private static SpanContext spanIn(Context context) {
        SpanContext ids = context == null ? null : Span.fromContext(context).getSpanContext();
        return ids != null && ids.isValid() ? ids : null;
    }

    /** A tracer that is switched off gives out spans that have their parents' ids, and never record. */
    private static int identity(Object span) {
        return ((Span) span).isRecording() ? 0 : System.identityHashCode(span) | 1;
    }

    public static void switched() {
        try {
            SpanContext ids = spanIn(STORAGE.current());
            if (ids == null || ids.isRemote()) {
                SidelightSpans1.leave();
            } else {
                SidelightSpans1.enter(ids.getTraceId().hashCode(), ids.getSpanId().hashCode());
            }
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    public static void started(Object span, Object parentContext, Object name) {
        try {
            SpanContext ids = ((Span) span).getSpanContext();
            SpanContext parent = spanIn(parentContext == null ? STORAGE.current() : (Context) parentContext);
            String trace = ids.getTraceId();
            String id = ids.getSpanId();
            if (parent != null && !parent.isRemote()) {
                SidelightSpans1.openChild(parent.getSpanId().hashCode(), id.hashCode());
            } else if (ids.isValid()) {
                SidelightSpans1.openRoot(trace.hashCode(), id.hashCode(), identity(span), number(trace, 0),
                                         number(trace, ID_DIGITS), number(id, 0), (String) name, true);
                if (SidelightSpans1.links) ((Span) span).setAttribute(SidelightSpans1.LINK_ATTRIBUTE, id);
            }
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    public static void renamed(Object span, Object name) {
        try {
            SpanContext ids = ((Span) span).getSpanContext();
            SidelightSpans1.rename(ids.getTraceId().hashCode(), ids.getSpanId().hashCode(), identity(span),
                                   (String) name);
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }

    public static void ended(Object span) {
        try {
            SpanContext ids = ((Span) span).getSpanContext();
            SidelightSpans1.close(ids.getTraceId().hashCode(), ids.getSpanId().hashCode(), identity(span), false);
        } catch (Throwable failure) {
            SidelightSpans1.failure = failure;
        }
    }
}

// These only let it compile. The sidecar puts the names of the tracer's own types in their place.

interface Context {}

interface ContextStorageProvider {}

interface ContextStorage {
    static ContextStorage defaultStorage() {
        return null;
    }

    Context current();
}

interface SpanContext {
    String getTraceId();

    String getSpanId();

    boolean isValid();

    boolean isRemote();
}

interface Span {
    static Span getInvalid() {
        return null;
    }

    static Span fromContext(Context context) {
        return null;
    }

    SpanContext getSpanContext();

    boolean isRecording();

    Span setAttribute(String key, String value);
}
