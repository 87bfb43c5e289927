import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Commands of Truth in which something holds threads up. With -Dvirtual=true those are virtual ones. */
final class Troubles {
    private static final int WAITERS = 3;

    private Troubles() {}

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "slowHolder": slowHolder(deadline); break;
            case "busyHolders": busyHolders(deadline); break;
            case "retake": retake(n); break;
            case "handOver": handOver(deadline); break;
            case "deadlocks": deadlocks(); break;
            case "crossings": crossings(deadline); break;
            case "pool": pool(deadline); break;
            case "exceptions": exceptions(deadline, 0); break;
            case "pacedExceptions": exceptions(deadline, 100_000); break;
            case "exceptionsBeside": Truth.start("thrower", () -> exceptions(deadline, 100_000)); break;
            case "exceptionCost": exceptionCost(deadline); break;
            case "javac": javac(deadline); break;
            case "collect": collect(); break;
            default: return false;
        }
        return true;
    }

    private static Thread start(String name, Runnable body) {
        if (!Boolean.getBoolean("virtual")) return Truth.start(name, body);
        try {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            Thread thread = ((ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory")
                    .invoke(builder)).newThread(body);
            thread.setName(name);
            thread.start();
            return thread;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Thread repeat(String name, long deadline, Runnable step) {
        return start(name, () -> { while (Truth.before(deadline)) step.run(); });
    }

    private static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    private static final class Stock {}

    private static final Stock STOCK = new Stock();
    private static final ReentrantLock ORDERS = new ReentrantLock(true);

    /**
     * slowHolder SECONDS: a job sleeps inside a monitor, another inside a lock, and both do so outside too. A third
     * only sleeps. Answers in nanoseconds that the others have waited.
     */
    private static void slowHolder(long deadline) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        AtomicLong forStock = new AtomicLong();
        AtomicLong forOrders = new AtomicLong();
        threads.add(repeat("stock-job", deadline, () -> { holdStock(); rest(); }));
        threads.add(repeat("orders-job", deadline, () -> { holdOrders(); rest(); }));
        threads.add(repeat("innocent-job", deadline, Troubles::rest));
        for (int i = 0; i < WAITERS; i++) {
            threads.add(repeat("buyer-" + i, deadline, () -> { forStock.addAndGet(needStock()); Truth.nap(2); }));
            threads.add(repeat("clerk-" + i, deadline, () -> { forOrders.addAndGet(needOrders()); Truth.nap(2); }));
        }
        join(threads);
        Truth.add("holdStock", forStock.get());
        Truth.add("holdOrders", forOrders.get());
    }

    private static void rest() { Truth.nap(20); }

    private static void holdStock() {
        synchronized (STOCK) { Truth.nap(300); }
    }

    private static void holdOrders() {
        ORDERS.lock();
        try {
            Truth.nap(300);
        } finally {
            ORDERS.unlock();
        }
    }

    private static long needStock() {
        long asked = System.nanoTime();
        synchronized (STOCK) { return System.nanoTime() - asked; }
    }

    private static long needOrders() {
        long asked = System.nanoTime();
        ORDERS.lock();
        ORDERS.unlock();
        return System.nanoTime() - asked;
    }

    /** busyHolders SECONDS: threads compute briefly inside a monitor, then inside a lock, and outside both. */
    private static void busyHolders(long deadline) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 2 * WAITERS; i++) {
            threads.add(repeat("worker-" + i, deadline, () -> {
                synchronized (STOCK) { insideMonitor(); }
                outside();
                ORDERS.lock();
                insideLock();
                ORDERS.unlock();
            }));
        }
        join(threads);
    }

    private static void insideMonitor() { Truth.spin(1_000_000); }
    private static void insideLock() { Truth.spin(1_000_000); }
    private static void outside() { Truth.spin(500_000); }

    /** retake SECONDS: a thread awaits a condition for that long, and then for as long the lock of the signaller. */
    private static void retake(int seconds) throws InterruptedException {
        Condition ready = ORDERS.newCondition();
        CountDownLatch locked = new CountDownLatch(1);
        Thread waiter = start("retaker", () -> awaitReady(locked, ready));
        locked.await();
        Truth.nap(seconds * 1000L);
        ORDERS.lock();
        ready.signal();
        long signalled = System.nanoTime();
        Truth.nap(seconds * 1000L);
        Truth.add("awaitReady", System.nanoTime() - signalled);
        ORDERS.unlock();
        waiter.join();
    }

    private static void awaitReady(CountDownLatch locked, Condition ready) {
        ORDERS.lock();
        locked.countDown();
        ready.awaitUninterruptibly();
        ORDERS.unlock();
    }

    /**
     * handOver SECONDS: a pool gets tasks one at a time, from a thread that never waits. On one core, its workers have
     * mostly been signalled and have not run yet.
     */
    private static void handOver(long deadline) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(16);
        AtomicLong open = new AtomicLong();
        while (Truth.before(deadline)) {
            if (open.compareAndSet(0, 1)) pool.execute(() -> open.set(0));
            Thread.yield();
        }
        pool.shutdown();
    }

    /** deadlocks: one of monitors, one of locks and one of both, each of two threads. */
    private static void deadlocks() {
        cross("monitors", new Stock(), new Stock());
        cross("locks", new ReentrantLock(), new ReentrantLock());
        cross("both", new Stock(), new ReentrantLock());
    }

    private static void cross(String name, Object first, Object second) {
        CountDownLatch taken = new CountDownLatch(2);
        start(name + "-left", () -> take(first, () -> { meet(taken); take(second, () -> {}); }));
        start(name + "-right", () -> take(second, () -> { meet(taken); take(first, () -> {}); }));
    }

    private static void meet(CountDownLatch latch) {
        latch.countDown();
        while (latch.getCount() > 0) Truth.nap(1);
    }

    private static void take(Object lock, Runnable inside) {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lock();
            inside.run();
            ((ReentrantLock) lock).unlock();
        } else {
            synchronized (lock) { inside.run(); }
        }
    }

    /** crossings SECONDS: two threads take two locks in both orders, by waits that time out, again and again. */
    private static void crossings(long deadline) throws InterruptedException {
        ReentrantLock[] locks = {new ReentrantLock(), new ReentrantLock()};
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            int own = i;
            threads.add(repeat("crosser-" + i, deadline, () -> {
                take(locks[own], () -> {
                    while (Truth.before(deadline)) tryBriefly(locks[1 - own]);
                });
            }));
        }
        join(threads);
    }

    private static void tryBriefly(ReentrantLock lock) {
        try {
            if (lock.tryLock(500, java.util.concurrent.TimeUnit.MILLISECONDS)) lock.unlock();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** pool SECONDS: of an executor's eight threads, three share one connection, and the others have no work. */
    private static void pool(long deadline) throws Exception {
        BlockingQueue<Object> connections = new ArrayBlockingQueue<>(1, true);
        connections.add("connection");
        ExecutorService executor = Executors.newFixedThreadPool(8);
        CountDownLatch done = new CountDownLatch(8);
        for (int i = 0; i < 8; i++) {
            long until = i < WAITERS ? deadline : System.nanoTime();
            executor.submit(() -> {
                while (Truth.before(until)) query(connections);
                done.countDown();
                return null;
            });
        }
        done.await();
        executor.shutdown();
    }

    private static void query(BlockingQueue<Object> connections) throws InterruptedException {
        Object connection = borrow(connections);
        Truth.nap(50);
        connections.add(connection);
    }

    private static Object borrow(BlockingQueue<Object> connections) throws InterruptedException {
        return connections.take();
    }

    private static final class BadCoupon extends IllegalArgumentException {}

    private static final class Voucher {
        Voucher() { throw new BadCoupon(); }
    }

    private static void parseOften() { throw new BadCoupon(); }
    private static void parseSeldom() { new Voucher(); }
    private static void parseRarely() { throw new UnsupportedOperationException(); }

    private static void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            Truth.escape = e;
        }
    }

    /** exceptions SECONDS: one class from two places, so many a second or with 0 at full speed, and another once. */
    private static void exceptions(long deadline, int rate) {
        long rounds = 0;
        for (long began = System.nanoTime(); Truth.before(deadline); rounds++) {
            attempt(Troubles::parseOften);
            attempt(Troubles::parseOften);
            attempt(Troubles::parseSeldom);
            if (rate > 0 && rounds % 100 == 0) {
                LockSupport.parkNanos(began + rounds * 3_000_000_000L / rate - System.nanoTime());
            }
        }
        attempt(Troubles::parseRarely);
        Truth.add("parseOften", 2 * rounds);
        Truth.add("parseSeldom", rounds);
    }

    /** exceptionCost SECONDS: answers with the picoseconds of an exception, by the fastest thousand. */
    private static void exceptionCost(long deadline) {
        long least = Long.MAX_VALUE;
        while (Truth.before(deadline)) {
            long began = System.nanoTime();
            for (int i = 0; i < 1000; i++) Truth.escape = new BadCoupon();
            least = Math.min(least, System.nanoTime() - began);
        }
        Truth.add("exceptionCost", least);
    }

    /** javac SECONDS: compiles the sources that the file "files" lists, again and again. */
    private static void javac(long deadline) {
        while (Truth.before(deadline)) {
            int status = javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, System.err,
                    "-encoding", "UTF-8", "-nowarn", "-proc:none", "-d", "sources", "@files");
            if (status != 0) throw new IllegalStateException("javac has failed");
        }
    }

    private static void collect() { System.gc(); }
}
