import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

/**
 * A JVM that knows its own profile. Reads "COMMAND NUMBER" lines, does that work, and answers each
 * with one line of JSON: what the work really cost, by the JVM's own counters. Runs on Java 8+.
 * Shapes, Hazards, Strains, Tasks, Rhythms, Virtuals, Leaks and Troubles have more commands.
 */
public final class Truth {
    static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final Map<String, Long> answer = new LinkedHashMap<>();
    private static final List<byte[]> retained = new ArrayList<>();
    static volatile long sink;
    static volatile Object escape;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.trim().split(" +");
            run(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 0);
            System.out.println(takeAnswer());
        }
    }

    private static synchronized String takeAnswer() {
        StringBuilder json = new StringBuilder("{\"done\":1");
        answer.forEach((key, value) -> json.append(",\"").append(key).append("\":").append(value));
        answer.clear();
        return json.append('}').toString();
    }

    private static void run(String command, int n) throws Exception {
        long deadline = System.nanoTime() + n * 1_000_000_000L;
        switch (command) {
            case "cpu": cpu(deadline); break;
            case "uneven": uneven(deadline); break;
            case "phases": phases(n * 1000L); break;
            case "alloc": alloc(deadline); break;
            case "lock": lock(deadline); break;
            case "wall": wall(deadline); break;
            case "stubs": stubs(deadline); break;
            case "native": compress(deadline); break;
            case "sql": sql(deadline); break;
            case "leak": leak(n); break;
            case "release": retained.clear(); break;
            case "calls": calls(n); break;
            case "idle": idle(n); break;
            default:
                if (!Shapes.run(command, n, deadline) && !Hazards.run(command, n, deadline)
                        && !Strains.run(command, n, deadline) && !Tasks.run(command, deadline)
                        && !Rhythms.run(command, deadline) && !Virtuals.run(command, n, deadline)
                        && !Leaks.run(command, n, deadline) && !Troubles.run(command, n, deadline)) {
                    throw new IllegalArgumentException("unknown command: " + command);
                }
        }
    }

    static synchronized void add(String key, long amount) {
        answer.merge(key, amount, Long::sum);
    }

    static boolean before(long deadline) {
        return System.nanoTime() - deadline < 0;
    }

    /** cpu SECONDS: three methods share the CPU about 60:30:10. Answers in CPU nanoseconds. */
    private static void cpu(long deadline) {
        while (before(deadline)) {
            long t0 = THREADS.getCurrentThreadCpuTime();
            cpuLarge();
            long t1 = THREADS.getCurrentThreadCpuTime();
            cpuMedium();
            long t2 = THREADS.getCurrentThreadCpuTime();
            cpuSmall();
            add("cpuSmall", THREADS.getCurrentThreadCpuTime() - t2);
            add("cpuMedium", t2 - t1);
            add("cpuLarge", t1 - t0);
        }
    }

    /** uneven SECONDS: the same with no steady rhythm, which could keep step with the samples for seconds. */
    private static void uneven(long deadline) {
        while (before(deadline)) {
            cpuLarge();
            if (Math.random() < 0.5) cpuMedium();
            if (Math.random() < 0.5) cpuSmall();
        }
    }

    private static void cpuLarge() { spin(6_000_000); }
    private static void cpuMedium() { spin(3_000_000); }
    private static void cpuSmall() { spin(1_000_000); }

    /**
     * phases SECONDS: one thread computes in three places, once in each, while another sleeps in two. So chance moves
     * only the samples at their ends. Answers in nanoseconds of CPU time, and of wall time for the sleeps.
     */
    private static void phases(long millis) throws InterruptedException {
        Thread sleeper = start("sleeper", () -> { sleepFirst(millis * 3 / 5); sleepSecond(millis * 2 / 5); });
        computeFirst(millis / 2);
        computeSecond(millis * 3 / 10);
        computeThird(millis / 5);
        sleeper.join();
    }

    private static void computeFirst(long millis) { add("computeFirst", compute(millis)); }
    private static void computeSecond(long millis) { add("computeSecond", compute(millis)); }
    private static void computeThird(long millis) { add("computeThird", compute(millis)); }
    private static void sleepFirst(long millis) { add("sleepFirst", timedNap(millis)); }
    private static void sleepSecond(long millis) { add("sleepSecond", timedNap(millis)); }

    private static long compute(long millis) {
        long began = THREADS.getCurrentThreadCpuTime();
        while (THREADS.getCurrentThreadCpuTime() - began < millis * 1_000_000) spin(200_000);
        return THREADS.getCurrentThreadCpuTime() - began;
    }

    private static long timedNap(long millis) {
        long began = System.nanoTime();
        nap(millis);
        return System.nanoTime() - began;
    }

    static void spin(int rounds) {
        long x = sink | 1;
        for (int i = 0; i < rounds; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        sink = x;
    }

    /** alloc SECONDS: objects far below, near and far above a sampling interval. Answers in bytes. */
    private static void alloc(long deadline) throws InterruptedException {
        long id = Thread.currentThread().getId();
        while (before(deadline)) {
            long b0 = THREADS.getThreadAllocatedBytes(id);
            allocTiny();
            long b1 = THREADS.getThreadAllocatedBytes(id);
            allocMedium();
            long b2 = THREADS.getThreadAllocatedBytes(id);
            allocHuge();
            add("allocHuge", THREADS.getThreadAllocatedBytes(id) - b2);
            add("allocMedium", b2 - b1);
            add("allocTiny", b1 - b0);
            Thread.sleep(5);
        }
    }

    private static void allocTiny() { for (int i = 0; i < 200_000; i++) escape = new long[2]; }
    private static void allocMedium() { for (int i = 0; i < 16; i++) escape = new int[65_536]; }
    private static void allocHuge() { escape = new byte[4 << 20]; }

    /**
     * lock SECONDS: two threads contend for a monitor, two for a ReentrantLock, and one waits on an
     * empty queue, which is no contention. Answers in nanoseconds waited.
     */
    private static void lock(long deadline) throws InterruptedException {
        Object monitor = new Ledger();
        ReentrantLock reentrant = new ReentrantLock(true);
        List<Thread> threads = new ArrayList<>();
        // The naps keep a thread from asking again while the one that it has woken takes its core.
        for (int i = 0; i < 2; i++) {
            threads.add(start("monitor-" + i, () -> { while (before(deadline)) { enterMonitor(monitor); nap(1); } }));
            threads.add(start("reentrant-" + i, () -> {
                while (before(deadline)) { enterReentrant(reentrant); nap(1); }
            }));
        }
        Thread waiter = start("waiter", Truth::awaitWork);
        for (Thread thread : threads) thread.join();
        waiter.interrupt();
    }

    private static final class Ledger {}

    private static void enterMonitor(Object monitor) {
        long asked = System.nanoTime();
        synchronized (monitor) {
            add("enterMonitor", System.nanoTime() - asked);
            nap(8);
        }
    }

    private static void enterReentrant(ReentrantLock lock) {
        long asked = System.nanoTime();
        lock.lock();
        try {
            add("enterReentrant", System.nanoTime() - asked);
            nap(5);
        } finally {
            lock.unlock();
        }
    }

    private static void awaitWork() {
        try {
            new LinkedBlockingQueue<Object>().take();
        } catch (InterruptedException done) {
            // Interruption is how this thread is ended.
        }
    }

    /** wall SECONDS: one thread sleeps in two places and computes in a third. Answers in nanoseconds. */
    private static void wall(long deadline) {
        while (before(deadline)) {
            long t0 = System.nanoTime();
            wallLongSleep();
            long t1 = System.nanoTime();
            wallShortSleep();
            long t2 = System.nanoTime();
            wallBusy();
            add("wallBusy", System.nanoTime() - t2);
            add("wallShortSleep", t2 - t1);
            add("wallLongSleep", t1 - t0);
        }
    }

    private static void wallLongSleep() { nap(433); }
    private static void wallShortSleep() { nap(171); }
    private static void wallBusy() { spin(90_000_000); }

    /** stubs SECONDS: time in intrinsics, dispatch stubs and prologues, where stack walks fail. */
    private static void stubs(long deadline) throws Exception {
        LongUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7, x -> x << 1, x -> ~x};
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        byte[] from = new byte[1 << 16];
        byte[] to = new byte[1 << 16];
        long cpuBefore = THREADS.getCurrentThreadCpuTime();
        while (before(deadline)) {
            long x = sink;
            for (int i = 0; i < 200; i++) System.arraycopy(from, i, to, 0, from.length - i);
            for (int i = 0; i < 60_000; i++) x = steps[i % steps.length].applyAsLong(x);
            for (int i = 0; i < 4; i++) x += digest.digest(to)[0];
            for (int i = 0; i < 5_000; i++) x += (long) Math.pow(i, 1.5) + System.nanoTime();
            sink = x;
        }
        add("stubs", THREADS.getCurrentThreadCpuTime() - cpuBefore);
    }

    /** native SECONDS: time in zlib, below a JNI call. Answers in CPU nanoseconds. */
    private static void compress(long deadline) {
        byte[] input = new byte[1 << 18];
        byte[] output = new byte[1 << 19];
        for (int i = 0; i < input.length; i++) input[i] = (byte) (i * 2654435761L >>> 28 & 15);
        Deflater deflater = new Deflater(9);
        long cpuBefore = THREADS.getCurrentThreadCpuTime();
        while (before(deadline)) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            while (!deflater.finished()) deflater.deflate(output);
        }
        add("compress", THREADS.getCurrentThreadCpuTime() - cpuBefore);
    }

    /** sql SECONDS: a real database at full speed; needs H2 on the class path. Answers in queries. */
    private static void sql(long deadline) throws Exception {
        try (Connection db = DriverManager.getConnection("jdbc:h2:mem:truth;DB_CLOSE_DELAY=-1")) {
            db.createStatement().execute("create table if not exists orders(id int primary key, customer int,"
                    + " note varchar) as select x, mod(x, 97), 'order ' || x from system_range(1, 20000)");
            PreparedStatement update = db.prepareStatement("update orders set note = ? where id = ?");
            long cpuBefore = THREADS.getCurrentThreadCpuTime();
            long queries = 0;
            for (; before(deadline); queries++) {
                long id = queries * 7919 % 19_000;
                update.setString(1, "order " + queries);
                update.setLong(2, id);
                update.executeUpdate();
                try (ResultSet rows = db.createStatement().executeQuery("select customer, max(upper(note)) from orders"
                        + " where id between " + id + " and " + (id + 200) + " group by customer order by 2")) {
                    while (rows.next()) sink += rows.getInt(1);
                }
            }
            add("queries", queries);
            add("sql", THREADS.getCurrentThreadCpuTime() - cpuBefore);
        }
    }

    /** leak MEBIBYTES: keeps that much, drops as much again, and collects. Answers in bytes kept. */
    private static void leak(int mebibytes) {
        for (int i = 0; i < mebibytes * 256; i++) {
            leakKept();
            leakDropped();
        }
        escape = null;
        System.gc();
        add("leakKept", retained.size() * 4096L);
    }

    private static void leakKept() { retained.add(new byte[4096 - 16]); }
    private static void leakDropped() { escape = new byte[4096 - 16]; }

    /** calls COUNT: calls tick that often; every fifth call throws. Answers in calls and nanoseconds. */
    private static void calls(int count) {
        for (int i = 1; i <= count; i++) {
            long entered = System.nanoTime();
            try {
                tick(i);
            } catch (IllegalStateException expected) {
                add("thrown", 1);
            }
            add("tickNanos", System.nanoTime() - entered);
            add("tickCalls", 1);
        }
    }

    private static void tick(int i) {
        nap(20);
        if (i % 5 == 0) throw new IllegalStateException();
    }

    /** idle COUNT: starts that many threads that wait for ever, as a server's pools do. */
    static void idle(int count) {
        AtomicLong started = new AtomicLong();
        for (int i = 0; i < count; i++) start("pool-1-thread-" + i, () -> { started.incrementAndGet(); awaitWork(); });
        while (started.get() < count) nap(1);
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void nap(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
