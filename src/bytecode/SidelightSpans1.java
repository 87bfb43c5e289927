package java.lang;

import sun.misc.Unsafe;

/**
 * What the hooks in a tracer, and listed methods, tell the agent. It is in java.lang because every class loader and
 * module can see that package. A JVM keeps it for good, so any change needs a new number in its name.
 *
 * <p>A span goes by two keys, which are hashes of its own id and of what it shares with its root. Its identity
 * tells it from other objects that have the same ids.
 */
public final class SidelightSpans1 {
    public static final String LINK_ATTRIBUTE = "pyroscope.profile.id";

    /** Whether root spans are to get that attribute. The agent sets it. */
    public static volatile boolean links;
    /** The last thing that went wrong in a hook, for a debugger. The application must not see it. */
    public static Throwable failure;

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    /** Where a thread keeps its id. A subclass can override the method that gives it. */
    private static final long THREAD_ID = findThreadId();

    private SidelightSpans1() {}

    private static long findThreadId() {
        try {
            return UNSAFE.objectFieldOffset(Thread.class.getDeclaredField("tid"));
        } catch (NoSuchFieldException cause) {
            throw new IllegalStateException(cause);
        }
    }

    private static int thread() {
        return (int) UNSAFE.getLong(Thread.currentThread(), THREAD_ID);
    }

    /** The calling thread now works for that span. */
    public static void enter(int traceKey, int spanKey) {
        enterSpan(thread(), traceKey, spanKey);
    }

    public static void leave() {
        leaveSpan(thread());
    }

    /** A listed method passes what this returns on to {@link #returned}. */
    public static long called(String name) {
        return enterMethod(thread(), name);
    }

    public static void returned(long call) {
        if (call != 0) leaveMethod(thread(), (int) call);
    }

    /** A root span may be named before it starts, so this may come twice. The name may be null. */
    public static native void openRoot(int traceKey, int spanKey, int identity, long traceHigh, long traceLow,
                                       long span, String name, boolean starts);

    public static native void openChild(int parentKey, int spanKey);

    /** This and the next ignore all but root spans. */
    public static native void rename(int traceKey, int spanKey, int identity, String name);

    public static native void close(int traceKey, int spanKey, int identity, boolean abandoned);

    private static native void enterSpan(int thread, int traceKey, int spanKey);

    private static native void leaveSpan(int thread);

    private static native int enterMethod(int thread, String name);

    private static native void leaveMethod(int thread, int call);
}
