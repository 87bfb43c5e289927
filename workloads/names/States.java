import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Has a thread in each kind of wait. It answers a line with their states, as Java tells them. */
public final class States {
    private static final long LONG = 1_000_000;
    private static final Map<String, Thread> THREADS = new TreeMap<>();

    private States() {
    }

    private interface Wait {
        void run(Object own) throws Exception;
    }

    private static void start(String name, Wait wait) {
        Thread thread = new Thread(() -> {
            Object own = new Object();
            synchronized (own) {
                try {
                    wait.run(own);
                } catch (Exception failure) {
                    throw new IllegalStateException(failure);
                }
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        THREADS.put(name, thread);
    }

    public static synchronized void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        THREADS.put("main", main);
        start("sleeps", own -> Thread.sleep(LONG));
        start("awaits", own -> new CountDownLatch(1).await());
        start("awaits-a-while", own -> new CountDownLatch(1).await(LONG, TimeUnit.SECONDS));
        start("waits", Object::wait);
        start("waits-a-while", own -> own.wait(LONG));
        start("waits-zero", own -> own.wait(0));
        start("joins", own -> main.join());
        start("enters", own -> main(args));
        do {
            StringJoiner answer = new StringJoiner(", ", "{", "}");
            THREADS.forEach((name, thread) ->
                    answer.add('"' + name + "\": \"" + thread.getState().name().toLowerCase(Locale.ROOT) + '"'));
            System.out.println(answer);
        } while (System.in.read() >= 0);
    }
}
