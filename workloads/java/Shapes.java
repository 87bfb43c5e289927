import java.io.PrintWriter;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Commands of Truth that make stacks and threads of a known shape. */
final class Shapes {
    private Shapes() {}

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "traces": traces(); break;
            case "busy": busy(deadline); break;
            case "brief": brief(n); break;
            case "smallAllocators": smallAllocators(n); break;
            case "garbage": garbage(deadline); break;
            case "deep": descend(3000, deadline); break;
            case "deadlock": deadlock(); break;
            case "names": names(deadline); break;
            case "threadNames": threadNames(n); break;
            case "variety": variety(deadline); break;
            case "virtual": virtual(deadline); break;
            case "faults": faults(n); break;
            default: return false;
        }
        return true;
    }

    /** traces: threads wait under compiled, inlined and interpreted frames. The JVM's view goes to traces.txt. */
    private static void traces() throws Exception {
        // The warm-up takes the very paths of the waits, so that nothing is deoptimised for them.
        for (int i = 0; i < 300_000; i++) {
            LockSupport.unpark(Thread.currentThread());
            Truth.sink += outer(i & 7);
        }
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            int route = i;
            threads.add(Truth.start("trace-" + i, () -> { while (route >= 0) outer(route); }));
        }
        try (PrintWriter out = new PrintWriter("traces.txt", "UTF-8")) {
            for (Thread thread : threads) {
                while (thread.getState() != Thread.State.WAITING) Truth.nap(1);
                for (StackTraceElement frame : thread.getStackTrace()) {
                    out.println(thread.getName() + " " + frame.getClassName() + " " + frame.getMethodName() + " "
                            + Math.max(frame.getLineNumber(), 0));
                }
            }
        }
    }

    private static int outer(int route) {
        if ((route & 1) == 0) return middle(route) + 1;
        return middle(route) + 2;
    }

    private static int middle(int route) {
        if ((route & 2) == 0) return inner(route) + 3;
        return (route & 4) == 0 ? inner(route) + 4 : middle(route & ~2);
    }

    private static int inner(int route) {
        LockSupport.park();
        return route;
    }

    /** busy SECONDS: eight threads compute, however few the cores. Answers in nanoseconds of wall time. */
    private static void busy(long deadline) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 8; i++) threads.add(Truth.start("busy-" + i, () -> busyThread(deadline)));
        for (Thread thread : threads) thread.join();
    }

    private static void busyThread(long deadline) {
        long began = System.nanoTime();
        while (Truth.before(deadline)) Truth.spin(200_000);
        Truth.add("busyThread", System.nanoTime() - began);
    }

    /** brief COUNT: that many threads each compute for 2 ms. Answers in CPU nanoseconds. */
    private static void brief(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) Truth.start("brief-" + i, Shapes::briefThread).join();
    }

    private static void briefThread() {
        long began = Truth.THREADS.getCurrentThreadCpuTime();
        while (Truth.THREADS.getCurrentThreadCpuTime() - began < 2_000_000) Truth.spin(20_000);
        Truth.add("briefThread", Truth.THREADS.getCurrentThreadCpuTime() - began);
    }

    /** smallAllocators COUNT: that many threads allocate 100 KiB and exit. Their starter does too. In bytes. */
    private static void smallAllocators(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            Truth.start("small-" + i, Shapes::smallAllocator).join();
            starterOfAllocators();
        }
    }

    private static void smallAllocator() { Truth.add("smallAllocator", allocateLittle()); }
    private static void starterOfAllocators() { Truth.add("starterOfAllocators", allocateLittle()); }

    private static long allocateLittle() {
        for (int i = 0; i < 100; i++) Truth.escape = new long[126];
        return 100 * 1024;
    }

    /** garbage SECONDS: the collector's threads do nearly all the work. */
    private static void garbage(long deadline) {
        Object[][] graph = new Object[1000][1000];
        for (Object[] row : graph) for (int i = 0; i < row.length; i++) row[i] = new int[1];
        while (Truth.before(deadline)) System.gc();
        Truth.sink = graph.length;
    }

    /** deep SECONDS: computes below 3000 frames. */
    private static void descend(int levels, long deadline) {
        if (levels > 0) descend(levels - 1, deadline);
        else while (Truth.before(deadline)) Truth.spin(1_000_000);
    }

    /** deadlock: leaves two threads that wait for each other's monitor. */
    private static void deadlock() {
        Object[] monitors = {new Object(), new Object()};
        CountDownLatch both = new CountDownLatch(2);
        Thread left = Truth.start("left", () -> embrace(monitors[0], monitors[1], both));
        Thread right = Truth.start("right", () -> embrace(monitors[1], monitors[0], both));
        while (left.getState() != Thread.State.BLOCKED || right.getState() != Thread.State.BLOCKED) Truth.nap(1);
    }

    private static void embrace(Object first, Object second, CountDownLatch both) {
        synchronized (first) {
            both.countDown();
            while (both.getCount() > 0) Thread.yield();
            synchronized (second) {
                Truth.sink++;
            }
        }
    }

    /** names SECONDS: computes below a proxy, reflection, a lambda and a name that is not ASCII, in an odd thread. */
    private static void names(long deadline) throws Exception {
        Method target = Shapes.class.getDeclaredMethod("größe日本");
        Runnable proxy = (Runnable) Proxy.newProxyInstance(Shapes.class.getClassLoader(),
                new Class<?>[] {Runnable.class}, (self, method, arguments) -> target.invoke(null));
        Truth.start("a;b \"<c>\"\n\\ \0 \uD800 日本😀", () -> { while (Truth.before(deadline)) proxy.run(); }).join();
    }

    static void größe日本() {
        Truth.spin(300_000);
    }

    /** threadNames COUNT: leaves that many threads whose names differ in their letters. */
    private static void threadNames(int count) {
        for (int i = 0; i < count; i++) {
            Truth.start("worker-" + (char) ('a' + i % 26) + (char) ('a' + i / 26), () -> Truth.nap(Long.MAX_VALUE));
        }
    }

    /** variety SECONDS: allocates below ever new stacks. */
    private static void variety(long deadline) {
        for (long path = 1; Truth.before(deadline); path = path * 6364136223846793005L + 1442695040888963407L) {
            left(path >>> 24 | 1L << 40);
        }
    }

    private static void left(long path) {
        if (path == 1) Truth.escape = new byte[4096];
        else if ((path & 1) == 0) left(path >> 1);
        else right(path >> 1);
    }

    private static void right(long path) {
        if (path == 1 || (path & 1) == 0) left(Math.max(path >> 1, 1));
        else right(path >> 1);
    }

    /** virtual SECONDS: virtual threads compute, allocate, yield and contend. Answers in nanoseconds waited. */
    private static void virtual(long deadline) throws Exception {
        Method factory = Executors.class.getMethod("newVirtualThreadPerTaskExecutor");
        ExecutorService pool = (ExecutorService) factory.invoke(null);
        Object monitor = new Object();
        for (int i = 0; i < 2; i++) pool.execute(() -> { while (Truth.before(deadline)) virtualWaiter(monitor); });
        pool.execute(() -> virtualWorker(40, deadline));
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
    }

    private static void virtualWaiter(Object monitor) {
        long asked = System.nanoTime();
        synchronized (monitor) {
            Truth.add("virtualWaiter", System.nanoTime() - asked);
            Truth.nap(8);
        }
        Truth.nap(1);
    }

    private static void virtualWorker(int levels, long deadline) {
        if (levels > 0) virtualWorker(levels - 1, deadline);
        while (levels == 0 && Truth.before(deadline)) {
            Truth.spin(500_000);
            Truth.escape = new byte[1 << 18];
            Thread.yield();
        }
    }

    /** faults MEBIBYTES: touches that much memory for the first time. */
    private static void faults(int mebibytes) {
        Truth.escape = java.nio.ByteBuffer.allocateDirect(mebibytes << 20);
    }
}
