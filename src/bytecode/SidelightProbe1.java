package java.lang;

import sun.misc.Unsafe;

/**
 * What probed methods call. It is in java.lang because every class loader and module can see that package. A JVM
 * keeps it for good, so any change needs a new number in its name. The words are those of probe_class.h.
 */
public final class SidelightProbe1 {
    private static final int SLOTS = 1024;
    private static final int SLOT_BYTES = 512;
    private static final int KEY = 0;
    private static final int REPORTS = 8;
    private static final int THRESHOLD = 16;
    private static final int STACK_STRIDE = 24;
    private static final int SLOW_CALLS = 32;
    private static final int EXCEPTIONS = 40;
    private static final int TOTAL = 48;
    private static final int IN_CALLEES = 56;
    private static final int LONGEST = 64;
    private static final int BUCKETS = 128;
    private static final int LAST_BUCKET = 47;
    private static final int REPORT_STACK = 1;
    private static final int REPORT_THROWN = 4;

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    /** For each thread, the time that it has spent in probed calls that have ended. */
    private static final ThreadLocal<long[]> SPENT = new ThreadLocal<>();
    private static long counters;

    private SidelightProbe1() {}

    private static long[] own() {
        long[] spent = SPENT.get();
        if (spent == null) {
            spent = new long[1];
            SPENT.set(spent);
        }
        return spent;
    }

    public static long spent() {
        return own()[0];
    }

    public static void returned(long spentBefore, long start, int key) {
        ended(spentBefore, start, key, 0);
    }

    public static void threw(long spentBefore, long start, int key) {
        ended(spentBefore, start, key, REPORT_THROWN);
    }

    private static void ended(long spentBefore, long start, int key, int how) {
        long duration = System.nanoTime() - start;
        long[] spent = own();
        long inCallees = spent[0] - spentBefore;
        spent[0] = spentBefore + duration;
        long slot = counters + (long) (key & (SLOTS - 1)) * SLOT_BYTES;
        // The probe may have gone while this call ran.
        if (UNSAFE.getLongVolatile(null, slot + KEY) != key) return;
        int bucket = 64 - Long.numberOfLeadingZeros(duration);
        UNSAFE.getAndAddLong(null, slot + BUCKETS + 8L * (bucket < LAST_BUCKET ? bucket : LAST_BUCKET), 1);
        UNSAFE.getAndAddLong(null, slot + TOTAL, duration);
        if (inCallees > 0 && inCallees <= duration) UNSAFE.getAndAddLong(null, slot + IN_CALLEES, inCallees);
        if (how != 0) UNSAFE.getAndAddLong(null, slot + EXCEPTIONS, 1);
        for (long longest; duration > (longest = UNSAFE.getLongVolatile(null, slot + LONGEST)); ) {
            UNSAFE.compareAndSwapLong(null, slot + LONGEST, longest, duration);
        }
        int reports = (int) UNSAFE.getLongVolatile(null, slot + REPORTS);
        if (reports != 0 && duration >= UNSAFE.getLongVolatile(null, slot + THRESHOLD)) {
            reportSlow(slot, key, reports | how, start, duration);
        }
    }

    private static void reportSlow(long slot, int key, int wanted, long start, long duration) {
        long stride = UNSAFE.getLongVolatile(null, slot + STACK_STRIDE) | 1;
        // A stride can fall into step with the callers, so the count is scrambled first.
        long turn = UNSAFE.getAndAddLong(null, slot + SLOW_CALLS, 1) * 0x9e3779b97f4a7c15L >>> 33;
        int reports = turn % stride == 0 ? wanted : wanted & ~REPORT_STACK;
        if ((reports & ~REPORT_THROWN) != 0) report(Thread.currentThread(), key, reports, start, duration, stride);
    }

    private static native void report(Thread thread, int key, int what, long start, long duration, long calls);
}
