import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

/** Commands of Truth that do what has crashed or misled profilers. It is also a Java agent, for redefinition. */
public final class Hazards {
    private static Instrumentation instrumentation;
    private static byte[] template;
    private static LongUnaryOperator kept;

    private Hazards() {}

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "unload": for (int i = 0; Truth.before(deadline); i++) unload(i); break;
            case "keep": keep(System.nanoTime() + n * 1_000_000L); break;
            case "replace": replace(); break;
            case "redefine": redefine(deadline); break;
            case "overflow": while (Truth.before(deadline)) overflow(); break;
            case "timeouts": timeouts(n); break;
            case "library": System.load(new File("libguest.so").getAbsolutePath()); break;
            case "guest": guest(deadline); break;
            case "bursts": while (Truth.before(deadline)) Truth.add("interrupted", guestBurst()); break;
            case "signals": Truth.add("signals", guestSignals()); break;
            case "soak": soak(deadline); break;
            case "crash": crash(); break;
            case "exit": System.exit(0); break;
            default: return false;
        }
        return true;
    }

    /** Is loaded again and again under other names: GuestXXXX, with a method workXXXX. */
    public static final class GuestXXXX implements LongUnaryOperator {
        @Override
        public long applyAsLong(long rounds) {
            long x = 1;
            for (long i = 0; i < rounds; i++) x = workXXXX(x);
            return x;
        }

        private static long workXXXX(long seed) {
            long x = seed;
            for (int i = 0; i < 50; i++) x = x * 31 + (x >>> 7);
            return x;
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static synchronized byte[] template() throws IOException {
        if (template == null) {
            String directory = System.getProperty("java.class.path").split(":")[0];
            template = Files.readAllBytes(Paths.get(directory, "Hazards$GuestXXXX.class"));
        }
        return template;
    }

    private static LongUnaryOperator load(String letters) throws Exception {
        byte[] bytes = new String(template(), StandardCharsets.ISO_8859_1).replace("XXXX", letters)
                .getBytes(StandardCharsets.ISO_8859_1);
        return (LongUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
    }

    /** keep MILLISECONDS: runs one class, which stays loaded. */
    private static void keep(long deadline) throws Exception {
        if (kept == null) kept = load("kept");
        while (Truth.before(deadline)) Truth.sink += kept.applyAsLong(100);
    }

    /** replace: unloads that class, and loads others into its memory. */
    private static void replace() throws Exception {
        kept = null;
        System.gc();
        for (int i = 0; i < 4; i++) kept = load("next");
    }

    /** unload SECONDS: each class is compiled, deoptimised and unloaded, so its memory goes to the next one. */
    private static void unload(int number) throws Exception {
        LongUnaryOperator guest = load("" + (char) ('a' + number % 26) + (char) ('a' + number / 26 % 26) + "zz");
        // By the count of its bits, so that no fixed distance leads to a class with the same caller.
        if (Integer.bitCount(number % (26 * 26)) % 2 == 0) callEven(guest);
        else callOdd(guest);
        if (number % 8 == 7) System.gc();
    }

    private static void callEven(LongUnaryOperator guest) {
        for (int i = 0; i < 2000; i++) Truth.sink += guest.applyAsLong(100);
    }

    private static void callOdd(LongUnaryOperator guest) {
        for (int i = 0; i < 2000; i++) Truth.sink += guest.applyAsLong(100);
    }

    /** redefine SECONDS: redefines a class while it runs, which deoptimises it and leaves obsolete methods. */
    private static void redefine(long deadline) throws Exception {
        Thread runner = Truth.start("runner", () -> { while (Truth.before(deadline)) callEven(new GuestXXXX()); });
        for (; Truth.before(deadline); Truth.nap(40)) {
            instrumentation.redefineClasses(new ClassDefinition(GuestXXXX.class, template()));
            Truth.add("redefinitions", 1);
        }
        runner.join();
    }

    private static void overflow() {
        try {
            Truth.sink = recurse(0);
        } catch (StackOverflowError expected) {
            Truth.add("overflows", 1);
        }
    }

    private static long recurse(long depth) {
        if (depth % 64 == 0) Truth.escape = new long[32];
        return recurse(depth + 1) + 1;
    }

    /** timeouts COUNT: accepts with a timeout of 300 ms. Answers the shortest and longest wait, in nanoseconds. */
    private static void timeouts(int count) throws IOException {
        long shortest = Long.MAX_VALUE;
        long longest = 0;
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            server.setSoTimeout(300);
            for (int i = 0; i < count; i++) {
                Truth.spin(5_000_000);
                long began = System.nanoTime();
                try {
                    server.accept().close();
                } catch (SocketTimeoutException expected) {
                    shortest = Math.min(shortest, System.nanoTime() - began);
                    longest = Math.max(longest, System.nanoTime() - began);
                }
            }
        }
        Truth.add("shortest", shortest);
        Truth.add("longest", longest);
    }

    /** guest SECONDS: computes and sleeps in libguest.so. Answers how many of the sleeps a signal cut short. */
    private static void guest(long deadline) {
        while (Truth.before(deadline)) Truth.add("interrupted", guestWork());
    }

    private static native int guestWork();

    private static native int guestBurst();

    private static native long guestSignals();

    private interface Chore {
        void run(int round) throws Exception;
    }

    /** soak SECONDS: all of it at once. Answers the rounds that each chore has done. */
    private static void soak(long deadline) throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        List<Thread> threads = new ArrayList<>();
        threads.add(repeat("unloading", deadline, 40, Hazards::unload));
        threads.add(repeat("overflowing", deadline, 40, round -> overflow()));
        threads.add(repeat("churning", deadline, 5, round -> Truth.start("short-" + round, () -> {
            Truth.escape = new byte[8192];
            Truth.spin(30_000);
        })));
        for (int i = 0; i < 2; i++) {
            threads.add(repeat("contending", deadline, 1, round -> {
                synchronized (threads) {
                    Truth.nap(2);
                }
                lock.lock();
                Truth.nap(2);
                lock.unlock();
            }));
        }
        for (Thread thread : threads) thread.join();
    }

    private static Thread repeat(String name, long deadline, long pause, Chore chore) {
        return Truth.start(name, () -> {
            int round = 0;
            try {
                for (; Truth.before(deadline); Truth.nap(pause)) chore.run(round++);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
            Truth.add(name, round);
        });
    }

    private static void crash() throws Exception {
        Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        field.getType().getMethod("putAddress", long.class, long.class).invoke(field.get(null), 0L, 0L);
    }
}
