import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;

/** Holds known objects, and holds locks for known times. It answers each line with JSON, as Truth does. */
public final class Holders {
    private static final class Wheel {}

    private static final class Engine {}

    private static final class Car {
        private final Engine engine = new Engine();
        private final Wheel front = new Wheel();
        private final Wheel back = new Wheel();
        private final Wheel[] spares = {new Wheel(), new Wheel(), new Wheel()};
    }

    /** 32 bytes, as is Dropped. */
    private static final class Kept {
        private Kept next;
        private long first;
        private long second;
    }

    private static final class Dropped {
        private Dropped next;
        private long first;
        private long second;
    }

    private static final class Door {}

    /** A thread that is started to wait for a lock, and times that. */
    private static final class Waiter extends Thread {
        private final Runnable entry;
        private final CompletableFuture<Path> task = new CompletableFuture<>();
        private long waited;

        Waiter(String name, Runnable entry) {
            super(name);
            this.entry = entry;
        }

        @Override
        public void run() {
            try {
                task.complete(Paths.get("/proc/thread-self").toRealPath());
            } catch (IOException e) {
                task.completeExceptionally(e);
            }
            long start = System.nanoTime();
            entry.run();
            waited = System.nanoTime() - start;
        }

        /** The JVM changes the state before it tells agents of the wait, so the kernel is asked too. */
        void startAndAwait(String method, State state) throws Exception {
            start();
            Path stat = task.get().resolve("stat");
            while (getState() != state
                    || !getStackTrace()[0].getMethodName().equals(method)
                    || !new String(Files.readAllBytes(stat), StandardCharsets.UTF_8).contains(") S ")) {
                Thread.sleep(1);
            }
        }

        String finish() throws InterruptedException {
            join();
            return "{\"waited\":" + waited + "}";
        }
    }

    private static final String DONE = "{\"done\":true}";
    private static final Door DOOR = new Door();
    private static final ReentrantLock GATE = new ReentrantLock();
    private static Car car;
    private static Kept kept;
    private static volatile Dropped dropped;
    private static int entries;
    private static Waiter atTurnstile;

    private Holders() {}

    private static native void closeTurnstile();

    private static native void openTurnstile();

    private static native int passTurnstile();

    private static void keep(int count) {
        for (int i = 0; i < count; i++) {
            Kept another = new Kept();
            another.next = kept;
            kept = another;
        }
    }

    private static void drop(int count) {
        for (int i = 0; i < count; i++) dropped = new Dropped();
        dropped = null;
    }

    private static void enterDoor() {
        synchronized (DOOR) {
            entries++;
        }
    }

    private static void enterGate() {
        GATE.lock();
        GATE.unlock();
    }

    private static void enterTurnstile() {
        entries = passTurnstile();
    }

    private static String holdDoor(int milliseconds, String thread) throws Exception {
        Waiter waiter = new Waiter(thread, Holders::enterDoor);
        synchronized (DOOR) {
            waiter.startAndAwait("enterDoor", Thread.State.BLOCKED);
            Thread.sleep(milliseconds);
        }
        return waiter.finish();
    }

    private static String holdGate(int milliseconds, String thread) throws Exception {
        Waiter waiter = new Waiter(thread, Holders::enterGate);
        GATE.lock();
        waiter.startAndAwait("park", Thread.State.WAITING);
        Thread.sleep(milliseconds);
        GATE.unlock();
        return waiter.finish();
    }

    private static void holdTurnstile() throws Exception {
        System.load(new File("libturnstile.so").getAbsolutePath());
        closeTurnstile();
        atTurnstile = new Waiter("at-turnstile", Holders::enterTurnstile);
        atTurnstile.startAndAwait("passTurnstile", Thread.State.RUNNABLE);
    }

    private static String obey(String[] words) throws Exception {
        int n = words.length > 1 ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
            case "cars": for (int i = 0; i < n; i++) car = new Car(); break;
            case "keep": keep(n); break;
            case "drop": drop(n); break;
            case "keepAndCollect": keep(n); System.gc(); break;
            case "forget": kept = null; break;
            case "door": return holdDoor(n, words[2]);
            case "gate": return holdGate(n, words[2]);
            case "close": holdTurnstile(); break;
            case "open": openTurnstile(); return atTurnstile.finish();
            default: throw new IllegalArgumentException(words[0]);
        }
        return DONE;
    }

    public static void main(String[] args) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println(DONE);
        for (String line; (line = lines.readLine()) != null; ) System.out.println(obey(line.split(" ")));
    }
}
