import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/** Commands of Truth in which a pool's thread has the name of each task in turn. They answer in wall time by name. */
final class Tasks {
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();

    private Tasks() {}

    static boolean run(String command, long deadline) throws Exception {
        switch (command) {
            case "tasksNameThemselves": tasks(deadline, false); break;
            case "tasksAreNamed": tasks(deadline, true); break;
            default: return false;
        }
        return true;
    }

    private static void tasks(long deadline, boolean byAnother) throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        Thread worker = pool.submit(Thread::currentThread).get();
        Consumer<String> outside = byAnother ? worker::setName : name -> { };
        Consumer<String> inside = byAnother ? name -> { } : worker::setName;
        while (Truth.before(deadline)) {
            dispatch(pool, worker, "reading", outside, () -> { inside.accept("reading"); reading(); });
            dispatch(pool, worker, "writing", outside, () -> { inside.accept("writing"); writing(); });
        }
        pool.shutdown();
    }

    /** Makes the task wait once for each kind of lock. */
    private static void dispatch(ExecutorService pool, Thread worker, String name, Consumer<String> namer,
            Runnable task) throws Exception {
        long began = System.nanoTime();
        namer.accept(name);
        LOCK.lock();
        synchronized (MONITOR) {
            pool.execute(task);
            while (worker.getState() != Thread.State.BLOCKED) Truth.nap(1);
            Truth.nap(2);
        }
        while (!LOCK.hasQueuedThreads()) Truth.nap(1);
        Truth.nap(2);
        LOCK.unlock();
        pool.submit(() -> { }).get();
        Truth.add(name, System.nanoTime() - began);
    }

    private static void reading() { work(8); }
    private static void writing() { work(24); }

    private static void work(int milliseconds) {
        synchronized (MONITOR) {
            Truth.sink++;
        }
        LOCK.lock();
        LOCK.unlock();
        for (long end = System.nanoTime() + milliseconds * 1_000_000L; Truth.before(end); ) {
            Truth.spin(200_000);
            Truth.escape = new byte[64 << 10];
        }
    }
}
