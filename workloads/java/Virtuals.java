import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Truth's commands for virtual threads. They need Java 21, and reach it by reflection. */
final class Virtuals {
    private static final List<Thread> THRONG = new ArrayList<>();
    private static final Semaphore GATE = new Semaphore(0);
    private static final Object MONITOR = new Object();
    private static CountDownLatch dismissal;
    private static ExecutorService executor;

    private Virtuals() {}

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "frozen": frozen(deadline); break;
            case "turns": turns(deadline); break;
            case "throng": throng(n); break;
            case "disperse": disperse(); break;
            case "pinned": join(start("pinned", () -> holdsMonitor(deadline))); break;
            case "initialises": join(start("pinned", () -> Truth.sink = Slow.VALUE)); break;
            case "flock": join(start("owner", () -> flock(n))); break;
            case "churn": churn(deadline); break;
            case "swarm": swarm(deadline); break;
            default: return false;
        }
        return true;
    }

    static ThreadFactory factory(String name) throws Exception {
        Class<?> type = Class.forName("java.lang.Thread$Builder");
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        if (!name.isEmpty()) type.getMethod("name", String.class).invoke(builder, name);
        return (ThreadFactory) type.getMethod("factory").invoke(builder);
    }

    private static Thread start(String name, Callable<?> task) throws Exception {
        Thread thread = factory(name).newThread(() -> call(task));
        thread.start();
        return thread;
    }

    private static void call(Callable<?> task) {
        try {
            task.call();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static void join(Thread... threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    /**
     * frozen SECONDS: a thread computes after each park, 120 frames deep, and makes garbage enough for collections.
     * Answers with its id. Its own stack trace goes to the file "trace".
     */
    private static void frozen(long deadline) throws Exception {
        Thread thread = start("tief-\u00e4\u4e16", () -> {
            while (Truth.before(deadline)) first(39);
            return null;
        });
        thread.join();
        Truth.add("id", thread.getId());
    }

    private static long first(int levels) throws Exception {
        return second(levels, 1, 2, 3, 4, 5, 6, 7, 8) + 1;
    }

    /** Some of its arguments are on the stack. */
    private static long second(int levels, long a, long b, long c, long d, long e, long f, long g, long h)
            throws Exception {
        return third(levels) + a + b + c + d + e + f + g + h;
    }

    private static long third(int levels) throws Exception {
        return levels > 0 ? first(levels - 1) : bottom();
    }

    private static long bottom() throws Exception {
        if (!Files.exists(Paths.get("trace"))) {
            List<String> lines = new ArrayList<>();
            for (StackTraceElement each : new Throwable().getStackTrace()) {
                lines.add(each.getClassName() + "." + each.getMethodName() + " " + each.getLineNumber());
            }
            Files.write(Paths.get("trace"), lines);
            Truth.nap(200);
        }
        for (int i = 0; i < 4; i++) {
            LockSupport.parkNanos(300_000);
            afterPark();
        }
        return 0;
    }

    private static void afterPark() {
        Truth.spin(1_500_000);
        for (int i = 0; i < 8; i++) Truth.escape = new byte[1 << 15];
    }

    /** turns SECONDS: 100 threads sleep, and then queue for one of two permits. Answers in nanoseconds waited. */
    private static void turns(long deadline) throws Exception {
        Semaphore permits = new Semaphore(2, true);
        AtomicLong slept = new AtomicLong();
        AtomicLong queued = new AtomicLong();
        Thread[] threads = new Thread[100];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = start("", () -> {
                while (Truth.before(deadline)) {
                    long began = System.nanoTime();
                    sleepAWhile();
                    long woke = System.nanoTime();
                    awaitPermit(permits);
                    queued.addAndGet(System.nanoTime() - woke);
                    slept.addAndGet(woke - began);
                    Thread.sleep(4);
                    permits.release();
                }
                return null;
            });
        }
        join(threads);
        Truth.add("sleepAWhile", slept.get());
        Truth.add("awaitPermit", queued.get());
    }

    private static void sleepAWhile() throws InterruptedException {
        Thread.sleep(ThreadLocalRandom.current().nextInt(200));
    }

    private static Object awaitPermit(Semaphore permits) {
        permits.acquireUninterruptibly();
        return null;
    }

    /** throng COUNT: starts that many threads. Two in five wait for a permit, and the rest, in an executor, a latch. */
    private static void throng(int count) throws Exception {
        dismissal = new CountDownLatch(1);
        executor = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < count; i++) {
            if (i % 5 < 2) THRONG.add(start("", () -> awaitPermit(GATE)));
            else executor.submit(Virtuals::awaitDismissal);
        }
        for (Thread thread : THRONG) while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        executor.submit(() -> null).get();
    }

    private static Object awaitDismissal() throws InterruptedException {
        dismissal.await();
        return null;
    }

    private static void disperse() throws InterruptedException {
        dismissal.countDown();
        GATE.release(THRONG.size());
        join(THRONG.toArray(new Thread[0]));
        THRONG.clear();
    }

    /** pinned SECONDS: sleeps while a caller holds a monitor. */
    private static Object holdsMonitor(long deadline) {
        while (Truth.before(deadline)) {
            synchronized (MONITOR) {
                callsOut();
            }
        }
        return null;
    }

    private static void callsOut() {
        LockSupport.parkNanos(10_000_000);
    }

    /** initialises: sleeps for a second in a static initialiser. */
    private static final class Slow {
        static final long VALUE;

        static {
            Truth.nap(1000);
            VALUE = System.nanoTime();
        }
    }

    /** flock SECONDS: three subtasks of structured concurrency sleep. It needs jdk.internal.misc to be exported. */
    private static Object flock(int seconds) throws Exception {
        Class<?> type = Class.forName("jdk.internal.misc.ThreadFlock");
        Method start = type.getMethod("start", Thread.class);
        try (AutoCloseable flock = (AutoCloseable) type.getMethod("open", String.class).invoke(null, "flock")) {
            for (int i = 0; i < 3; i++) {
                start.invoke(flock, factory("subtask").newThread(() -> Truth.nap(seconds * 1000)));
            }
        }
        return null;
    }

    /** swarm SECONDS: for the soak. Threads come and go, park deep down and contend, and this answers at once. */
    private static void swarm(long deadline) throws Exception {
        churn(deadline);
        Semaphore permits = new Semaphore(1);
        for (int i = 0; i < 20; i++) {
            start("swarm-" + i, () -> {
                while (Truth.before(deadline)) {
                    awaitPermit(permits);
                    holdsMonitor(System.nanoTime() + 1_000_000);
                    first(ThreadLocalRandom.current().nextInt(200));
                    permits.release();
                }
                return null;
            });
        }
    }

    /** churn SECONDS: a thread of its own makes 5,000 brief threads a second, and this answers at once. */
    private static void churn(long deadline) throws Exception {
        ThreadFactory factory = factory("");
        Thread maker = new Thread(() -> {
            while (Truth.before(deadline)) {
                for (int i = 0; i < 50; i++) factory.newThread(Thread::yield).start();
                Truth.nap(10);
            }
        });
        maker.setDaemon(true);
        maker.start();
    }
}
