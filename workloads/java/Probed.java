import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** Methods to probe. Reads "COMMAND NUMBER" lines as Truth does, and answers each with one number. */
public final class Probed {
    private static final Semaphore entered = new Semaphore(0);
    private static final Semaphore released = new Semaphore(0);
    private static final List<Runnable> plugins = new ArrayList<>();
    private static final List<Thread> threads = new ArrayList<>();
    private static final AtomicLong mistakes = new AtomicLong();
    private static final AtomicLong transformations = new AtomicLong();
    private static volatile boolean stopping;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Class.forName("Probed$Forms");
        Class.forName("Probed$Work");
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.trim().split(" +");
            long value = run(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 0);
            System.out.println("{\"value\":" + value + "}");
        }
    }

    private static long run(String command, int n) throws Exception {
        switch (command) {
            case "forms": return forms(n);
            case "nest": return nest(n);
            case "mixed": return mixed(n);
            case "late": return Late.twice(n);
            case "load": return load();
            case "plugins": plugins.forEach(Runnable::run); return plugins.size();
            case "modules": return modules(n);
            case "virtual": return virtual(n);
            case "crowd": return crowd(n);
            case "hot": return hot(n);
            case "hold": return hold();
            case "churn": return churn(n);
            case "join": return join();
            case "overflow": return overflow();
            case "redefine": return redefine();
            case "meddle": return meddle();
            case "transformations": return transformations.get();
            case "changed": return changed();
            default: throw new IllegalArgumentException("unknown command: " + command);
        }
    }

    static class Base {
        final int size;

        Base(int size) {
            this.size = size;
        }
    }

    static final class Forms extends Base implements Comparable<Forms> {
        Forms() {
            this(1);
        }

        Forms(int size) {
            super(10 / size);
            if (size < 0) throw new IllegalArgumentException();
        }

        static int add(int a) { return a + 1; }
        static double add(long a, double b) { return a + b; }
        static String add(String[] words) { return words[0] + words[1]; }
        static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        static void fail() { throw new IllegalStateException(); }
        static void passOn() { fail(); }
        static native void outside();

        synchronized int locked() {
            synchronized (Forms.class) {
                return Thread.holdsLock(this) ? size : -1;
            }
        }

        static int recover() {
            try {
                passOn();
                return 0;
            } catch (IllegalStateException expected) {
                return 1;
            }
        }

        @Override
        public int compareTo(Forms other) { return size - other.size; }
    }

    static final class Work {
        static long outer() {
            Truth.nap(10);
            return between();
        }

        static long between() {
            long began = System.nanoTime();
            inner();
            inner();
            return System.nanoTime() - began;
        }

        static void inner() { Truth.nap(5); }
        static void pause(int millis) { Truth.nap(millis); }
        static long tiny(long x) { return x * 31 + 7; }
        static int descend(int depth) { return descend(depth + 1) + 1; }

        static void held() {
            entered.release();
            released.acquireUninterruptibly();
        }
    }

    static final class Late {
        static int twice(int n) { return 2 * n; }
    }

    public static final class Plugin implements Runnable {
        private int runs;

        @Override
        public void run() { runs++; }
    }

    /** Answers with a sum of all the results, which a probe must not change. */
    private static long forms(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            Forms forms = new Forms();
            Comparable<Forms> bridged = forms;
            sum += forms.locked() + bridged.compareTo(forms) + Forms.fibonacci(10) + Forms.recover();
            sum += Forms.add(i) + Forms.add(i + 1) + (long) Forms.add(i, 2.5);
            sum += Forms.add(new String[] {"a", "bc"}).length();
            for (int size = -1; size <= 0; size++) {
                try {
                    sum += new Forms(size).size;
                } catch (IllegalArgumentException | ArithmeticException expected) {
                    sum += expected.getStackTrace()[0].getLineNumber();
                }
            }
        }
        return sum;
    }

    /** Answers with the nanoseconds that were spent in between(). */
    private static long nest(int rounds) {
        long nanos = 0;
        for (int i = 0; i < rounds; i++) nanos += Work.outer();
        return nanos;
    }

    private static long mixed(int rounds) {
        for (int i = 0; i < rounds; i++) {
            quickCaller();
            slowCaller();
        }
        return rounds;
    }

    private static void quickCaller() { Work.pause(0); }
    private static void slowCaller() { Work.pause(150); }

    /** Loads Plugin once more, in a loader that sees nothing but the JDK. */
    private static long load() throws Exception {
        URL[] path = {Probed.class.getProtectionDomain().getCodeSource().getLocation()};
        Class<?> plugin = new URLClassLoader(path, null).loadClass("Probed$Plugin");
        plugins.add((Runnable) plugin.getConstructor().newInstance());
        return plugins.size();
    }

    private static long modules(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            sum += java.sql.Time.valueOf("01:02:03").toString().length();
            sum += Base64.getEncoder().encodeToString(new byte[3]).length();
        }
        return sum;
    }

    private static long virtual(int count) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        for (int i = 0; i < count; i++) threads.add((Thread) start.invoke(null, (Runnable) Work::outer));
        return join();
    }

    private static long crowd(int calls) throws InterruptedException {
        for (int i = 0; i < 4; i++) threads.add(Truth.start("crowd-" + i, () -> hot(calls)));
        return join();
    }

    /** Answers with the thread's CPU nanoseconds. */
    private static long hot(int calls) {
        long began = Truth.THREADS.getCurrentThreadCpuTime();
        long x = Truth.sink;
        for (int i = 0; i < calls; i++) x = Work.tiny(x);
        Truth.sink = x;
        return Truth.THREADS.getCurrentThreadCpuTime() - began;
    }

    /** Leaves a thread inside held() until "join". */
    private static long hold() {
        threads.add(Truth.start("holder", Work::held));
        entered.acquireUninterruptibly();
        return threads.size();
    }

    /** Starts threads that check their own results until "join". */
    private static long churn(int count) {
        long expected = forms(3);
        for (int i = 0; i < count; i++) {
            threads.add(Truth.start("churn-" + i, () -> {
                while (!stopping) {
                    Map<String, Long> map = new HashMap<>();
                    for (int round = 0; round < 20; round++) map.merge("sum", forms(3), Long::sum);
                    if (map.get("sum") != 20 * expected) mistakes.incrementAndGet();
                    Truth.nap(1);
                }
            }));
        }
        return count;
    }

    /** Answers with the number of wrong results. */
    private static long join() throws InterruptedException {
        stopping = true;
        released.release(threads.size());
        for (Thread thread : threads) thread.join();
        released.drainPermits();
        threads.clear();
        stopping = false;
        return mistakes.get();
    }

    /** Gives Work another source file's name, as a second agent. Needs Hazards as a Java agent. */
    private static long redefine() throws Exception {
        Path directory = Paths.get(Probed.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        byte[] old = Files.readAllBytes(directory.resolve("Probed$Work.class"));
        instrumentation().redefineClasses(new ClassDefinition(Work.class, withSource(old, "Edited.java")));
        return 1;
    }

    /** Does the same at each retransformation, with a name that is never the same twice. */
    private static long meddle() throws Exception {
        instrumentation().addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain in, byte[] file) {
                if (old != Work.class) return null;
                return withSource(file, 100_000 + transformations.incrementAndGet() + ".java");
            }
        }, true);
        return 1;
    }

    /** The name must be as long as the old one. */
    private static byte[] withSource(byte[] classFile, String name) {
        return new String(classFile, StandardCharsets.ISO_8859_1).replace("Probed.java", name)
                .getBytes(StandardCharsets.ISO_8859_1);
    }

    private static Instrumentation instrumentation() throws ReflectiveOperationException {
        Field field = Hazards.class.getDeclaredField("instrumentation");
        field.setAccessible(true);
        return (Instrumentation) field.get(null);
    }

    private static long overflow() {
        try {
            return Work.descend(0);
        } catch (StackOverflowError expected) {
            return -1;
        }
    }

    /** Answers 1 if the code of Work.pause has a probe, which adds to the thread's time even if nobody counts. */
    private static long changed() throws Exception {
        Method spent;
        try {
            spent = Class.forName("java.lang.SidelightProbe1").getMethod("spent");
        } catch (ClassNotFoundException neverProbed) {
            return 0;
        }
        Object before = spent.invoke(null);
        Work.pause(1);
        return before.equals(spent.invoke(null)) ? 0 : 1;
    }
}
