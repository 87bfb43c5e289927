import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Commands of Truth that make profiling costly. */
final class Strains {
    private static int size = 1;
    private static int depth = 60;

    private Strains() {}

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "size": size = n; break;
            case "depth": depth = n; break;
            case "flood": flood(deadline); break;
            case "storm": storm(deadline); break;
            case "dive": dive(size, () -> { while (Truth.before(deadline)) Truth.spin(1_000_000); }); break;
            case "branches": branches(deadline); break;
            case "paced": paced(deadline); break;
            case "hiccups": hiccups(deadline); break;
            case "switches": switches(n); break;
            default: return false;
        }
        return true;
    }

    /** flood SECONDS: allocates as fast as one thread can. Answers in bytes. */
    private static void flood(long deadline) {
        long id = Thread.currentThread().getId();
        long before = Truth.THREADS.getThreadAllocatedBytes(id);
        while (Truth.before(deadline)) for (int i = 0; i < 1000; i++) Truth.escape = new long[128];
        Truth.add("flood", Truth.THREADS.getThreadAllocatedBytes(id) - before);
    }

    static void together(int count, String name, Runnable body) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) threads.add(Truth.start(name + i, body));
        for (Thread thread : threads) thread.join();
    }

    /** storm SECONDS: four threads hand a fair lock round, in very short waits. Answers in nanoseconds waited. */
    private static void storm(long deadline) throws InterruptedException {
        ReentrantLock lock = new ReentrantLock(true);
        together(4, "storm-", () -> takeTurns(lock, deadline));
    }

    private static void takeTurns(ReentrantLock lock, long deadline) {
        long waited = 0;
        long turns = 0;
        for (long asked; (asked = System.nanoTime()) - deadline < 0; turns++) {
            lock.lock();
            waited += System.nanoTime() - asked;
            Truth.spin(20_000);
            lock.unlock();
        }
        Truth.add("takeTurns", waited);
        Truth.add("turns", turns);
    }

    /** dive SECONDS: spins under SIZE frames. */
    private static void dive(int levels, Runnable body) {
        if (levels > 0) dive(levels - 1, body);
        else body.run();
    }

    /** branches SECONDS: spins under SIZE distinct stacks of the same depth, in turn. */
    private static void branches(long deadline) {
        for (int i = 0; Truth.before(deadline); i++) branch(16, i % size);
    }

    private static void branch(int levels, int path) {
        if (levels == 0) Truth.spin(100_000);
        else if ((path & 1) == 0) branch(levels - 1, path >> 1);
        else branch(levels - 1, path >> 1);
    }

    /** paced SECONDS: 64 threads, DEPTH frames deep, each allocate 32 KiB SIZE times a second. */
    private static void paced(long deadline) throws InterruptedException {
        together(64, "paced-", () -> dive(depth, () -> {
            for (long due = System.nanoTime(); Truth.before(deadline); due += 1_000_000_000 / size) {
                LockSupport.parkNanos(due - System.nanoTime());
                Truth.escape = new byte[32 << 10];
            }
        }));
    }

    /** hiccups SECONDS: answers with the longest time in which this thread did not run, in nanoseconds. */
    private static void hiccups(long deadline) {
        long longest = 0;
        for (long last = System.nanoTime(), now; (now = System.nanoTime()) - deadline < 0; last = now) {
            longest = Math.max(longest, now - last);
        }
        Truth.add("longest", longest);
    }

    /** switches COUNT: makes that many virtual threads, each of which yields once. */
    private static void switches(int count) throws Exception {
        Object pool = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        int atOnce = 10_000;
        Semaphore room = new Semaphore(atOnce);
        for (int i = 0; i < count; i++) {
            room.acquire();
            ((ExecutorService) pool).execute(() -> { Thread.yield(); room.release(); });
        }
        room.acquire(atOnce);
    }
}
