import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Commands of Truth that repeat one short thing. */
final class Rhythms {
    private static final Object MONITOR = new Object();
    private static volatile Thread holder;

    private Rhythms() {}

    static boolean run(String command, long deadline) throws Exception {
        switch (command) {
            case "gaps": gaps(deadline); break;
            case "coldAllocations": coldAllocations(deadline); break;
            case "parks": parks(deadline); break;
            case "handovers": handovers(deadline); break;
            case "yields": yields(deadline); break;
            case "crowded": crowded(deadline); break;
            case "briefRuns": briefRuns(deadline); break;
            case "crowd": crowd(deadline); break;
            default: return false;
        }
        return true;
    }

    /** gaps SECONDS: answers with the nanoseconds of this thread's brief interruptions, by the median slice. */
    private static void gaps(long deadline) {
        long[] slices = new long[50];
        long length = (deadline - System.nanoTime()) / slices.length;
        for (int i = 0; i < slices.length; i++) {
            for (long last = System.nanoTime(), end = last + length, now; (now = System.nanoTime()) < end; last = now) {
                if (now - last > 1_000 && now - last < 50_000) slices[i] += now - last;
            }
        }
        Arrays.sort(slices);
        Truth.add("gaps", slices[slices.length / 2] * slices.length);
    }

    /** coldAllocations SECONDS: answers with the mean nanoseconds of an allocation that finds the caches cold. */
    private static void coldAllocations(long deadline) {
        long[] other = new long[1 << 19];
        long count = 0;
        long sum = 0;
        for (; Truth.before(deadline); count++) {
            for (int i = 0; i < other.length; i += 8) other[i]++;
            long before = System.nanoTime();
            Truth.escape = new byte[8 << 10];
            sum += Math.min(System.nanoTime() - before, 100_000);
        }
        Truth.add("coldAllocations", sum / count);
    }

    /** parks SECONDS: answers with the number of parks, none of which waits. */
    private static void parks(long deadline) {
        long count = 0;
        for (; Truth.before(deadline); count++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        }
        Truth.add("parks", count);
    }

    /** yields SECONDS: two threads give way to each other. Answers with how often. */
    private static void yields(long deadline) throws InterruptedException {
        Strains.together(2, "yielder-", () -> {
            long count = 0;
            for (; Truth.before(deadline); count++) Thread.yield();
            Truth.add("yields", count);
        });
    }

    /** handovers SECONDS: two threads each hold a monitor until the other waits for it. Answers with how often. */
    private static void handovers(long deadline) throws InterruptedException {
        Thread[] pair = new Thread[2];
        AtomicLong count = new AtomicLong();
        for (int i = 0; i < 2; i++) {
            int other = 1 - i;
            pair[i] = new Thread(() -> {
                for (; Truth.before(deadline); count.incrementAndGet()) handOver(pair[other], deadline);
            });
        }
        for (Thread thread : pair) thread.start();
        for (Thread thread : pair) thread.join();
        Truth.add("handovers", count.get());
    }

    private static void handOver(Thread other, long deadline) {
        synchronized (MONITOR) {
            holder = Thread.currentThread();
            while (other.getState() != Thread.State.BLOCKED && Truth.before(deadline)) Thread.yield();
        }
        while (holder != other && Truth.before(deadline)) Thread.yield();
    }

    /**
     * crowded SECONDS: with no idle core, one thread sleeps, and then computes for under a tick of the kernel in two
     * places. Answers in CPU nanoseconds.
     */
    private static void crowded(long deadline) throws InterruptedException {
        for (int i = 0; i < Runtime.getRuntime().availableProcessors(); i++) {
            Truth.start("hog-" + i, () -> { while (Truth.before(deadline)) Truth.spin(1_000_000); });
        }
        while (Truth.before(deadline)) {
            LockSupport.parkNanos(500_000);
            Truth.add("afterWaking", afterWaking());
            Truth.add("beforeSleeping", beforeSleeping());
        }
    }

    private static long afterWaking() { return compute(1_500_000); }
    private static long beforeSleeping() { return compute(3_500_000); }

    private static long compute(long steps) {
        long before = Truth.THREADS.getCurrentThreadCpuTime();
        Truth.spin((int) steps);
        return Truth.THREADS.getCurrentThreadCpuTime() - before;
    }

    /** briefRuns SECONDS: eight threads each run for 0.6 ms at a time, and together use a quarter of a core. */
    private static void briefRuns(long deadline) throws InterruptedException {
        Strains.together(8, "brief-", () -> {
            while (Truth.before(deadline)) {
                for (long end = System.nanoTime() + 600_000; Truth.before(end); ) Truth.spin(1000);
                LockSupport.parkNanos(19_000_000);
            }
        });
    }

    /** crowd SECONDS: 400 threads sleep in two places in turn. Answers in nanoseconds of wall time. */
    private static void crowd(long deadline) throws InterruptedException {
        Strains.together(400, "crowd-", () -> {
            while (Truth.before(deadline)) {
                Truth.add("longNap", longNap());
                Truth.add("shortNap", shortNap());
            }
        });
    }

    private static long longNap() { return nap(90); }
    private static long shortNap() { return nap(30); }

    private static long nap(int mostMillis) {
        long before = System.nanoTime();
        Truth.nap(1 + (int) (Math.random() * mostMillis));
        return System.nanoTime() - before;
    }
}
