import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import lanes.Lanes;

/**
 * Requests with no web server, under the tracer that the property "tracer" names. Like Truth, it answers each line of
 * "COMMAND ARGUMENT" with one of JSON. Runs on Java 8+.
 */
public final class Traced {
    private static final Map<String, Object> ANSWER = new ConcurrentHashMap<>();
    private static final Object MONITOR = new Object();
    private static final ExecutorService HELPERS = Executors.newFixedThreadPool(2);
    private static Tracer tracer;
    private static Tracer.Started lasting;
    private static AutoCloseable lastingScope;

    private Traced() {}

    public static void main(String[] args) throws Exception {
        tracer = Boolean.getBoolean("late") ? null : createTracer();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = (line + " ").split(" ", 2);
            run(words[0], words[1].substring(0, Math.max(words[1].length() - 1, 0)));
            StringBuilder json = new StringBuilder("{\"done\":1");
            ANSWER.forEach((key, value) -> json.append(",\"").append(key).append("\":")
                    .append(value instanceof String ? "\"" + value + "\"" : value));
            ANSWER.clear();
            System.out.println(json.append('}'));
        }
        System.exit(0);
    }

    private static Tracer createTracer() {
        boolean sampled = !Boolean.getBoolean("unsampled");
        switch (System.getProperty("tracer", "")) {
            case "agent": return new OtelTracer(true, sampled);
            case "sdk": return new OtelTracer(false, sampled);
            case "brave": return new BraveTracer(sampled, Boolean.getBoolean("ownStorage"));
            default: return null;
        }
    }

    private static void run(String command, String text) throws Exception {
        int number = text.matches("[0-9]+") ? Integer.parseInt(text) : 0;
        switch (command) {
            case "setUp": tracer = createTracer(); break;
            case "requests": crowd(Executors.newFixedThreadPool(4), HELPERS, 4, number); break;
            case "virtual": crowd(virtualThreads(), virtualThreads(), 16, number); break;
            case "virtualSlow": virtualThreads().submit(() -> { run("slow", text); return null; }).get(); break;
            case "switchedOff": request("GET /slow", 0, () -> afterNoSpan(number)); break;
            case "leaves": request("GET /slow", 0, Traced::leaveAThread); break;
            case "waiting": startWaiting(number); break;
            case "slow": request("GET /slow", 0, () -> slowly(number)); break;
            case "named": request(text, 0, () -> slowly(120)); break;
            case "handsOver": request("GET /slow", 0, () -> handOver(HELPERS, () -> slowly(number))); break;
            case "callsItself": request("GET /outer", 0, () -> callItself(number)); break;
            case "endpoints": for (int i = 0; i < number; i++) request("GET /" + i, 0, () -> null); break;
            case "attribute": ANSWER.put("value", String.valueOf(tracer.attribute(text))); break;
            case "begin": lastingScope = (lasting = tracer.serve("GET /lasting", traceId(0))).makeCurrent(); break;
            case "end": lastingScope.close(); lasting.rename(text); lasting.end(); break;
            case "hooked": ANSWER.put("value", isHooked() ? 1 : 0); break;
            case "compute": compute(number); break;
            case "jobs": for (int i = 0; i < number; i++) job(i); break;
            case "trifles": ANSWER.put("nanos", timed(number, Traced::trifle)); break;
            case "nestedTrifles": ANSWER.put("nanos", trifles(number)); break;
            case "switches": switches(number); break;
            case "roots": ANSWER.put("nanos", timed(number, () -> tracer.serve("GET /", quickTraceId()).end())); break;
            default: throw new IllegalArgumentException("unknown command: " + command);
        }
    }

    private static ExecutorService virtualThreads() throws ReflectiveOperationException {
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    private static String traceId(int lane) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return String.format("%016x%015x%x", random.nextLong(), random.nextLong() >>> 4, lane);
    }

    private static String quickTraceId() {
        return "1000000000000000" + Long.toHexString(ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE);
    }

    /** As in a web server, the span gets its real name only at the end. */
    private static void request(String route, int lane, Callable<?> work) throws Exception {
        String trace = traceId(lane);
        long began = System.nanoTime();
        Tracer.Started root = tracer.serve("GET", trace);
        try (AutoCloseable scope = root.makeCurrent()) {
            ANSWER.put("trace_id", trace);
            ANSWER.put("span_id", root.id());
            Lanes.run(lane, work);
        }
        root.rename(route);
        root.end();
        ANSWER.put("duration", System.nanoTime() - began);
    }

    /** That many requests wait for good, each on a virtual thread. A quarter are of one endpoint. */
    private static void startWaiting(int count) throws Exception {
        ExecutorService threads = virtualThreads();
        CountDownLatch waiting = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            String route = i % 4 == 0 ? "GET /few" : "GET /many";
            threads.submit(() -> {
                tracer.serve(route, quickTraceId()).makeCurrent();
                waiting.countDown();
                Thread.sleep(Long.MAX_VALUE);
                return null;
            });
        }
        waiting.await();
    }

    /** Answers with the number of requests of each route, which is that of its lane. */
    private static void crowd(ExecutorService threads, ExecutorService helpers, int clients, int seconds)
            throws Exception {
        long deadline = System.nanoTime() + seconds * 1_000_000_000L;
        List<Future<?>> running = new ArrayList<>();
        for (int i = 0; i < clients; i++) {
            running.add(threads.submit(() -> {
                while (Truth.before(deadline)) {
                    int lane = ThreadLocalRandom.current().nextInt(Lanes.COUNT);
                    request("GET /lane" + lane, lane, () -> serve(lane, helpers));
                    ANSWER.merge("GET /lane" + lane, 1L, (sum, one) -> (Long) sum + 1);
                    betweenRequests();
                }
                return null;
            }));
        }
        for (Future<?> client : running) client.get();
        threads.shutdown();
    }

    private static Object serve(int lane, ExecutorService helpers) throws Exception {
        work();
        Tracer.Started child = tracer.child("select");
        try (AutoCloseable scope = child.makeCurrent()) {
            child.rename("select products");
            Thread.sleep(1);
            synchronized (MONITOR) {
                work();
            }
            handOver(helpers, () -> Lanes.run(lane, Traced::helpOut));
        }
        child.end();
        return work();
    }

    private static Object handOver(ExecutorService helpers, Callable<?> task) throws Exception {
        return helpers.submit(tracer.carry(() -> {
            try {
                task.call();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        })).get();
    }

    private static Object helpOut() { return work(); }
    private static void betweenRequests() { work(); }

    private static Object work() {
        Truth.spin(100_000);
        Thread.yield();
        return Truth.escape = new byte[64 << 10];
    }

    /** A quarter of the time in one wait, a quarter computing, and half in another wait. */
    private static Object slowly(int millis) throws InterruptedException {
        shortWait(millis / 4);
        compute(millis / 4);
        longWait(millis / 2);
        return null;
    }

    /** It has the request's context, and waits on after the request's end. */
    private static Object leaveAThread() throws Exception {
        return virtualThreads().submit(tracer.carry(() -> Truth.nap(Integer.MAX_VALUE)));
    }

    private static Object afterNoSpan(int millis) throws InterruptedException {
        OtelTracer.traceNothing();
        return slowly(millis);
    }

    private static void shortWait(int millis) { ANSWER.put("shortWait", nap(millis)); }
    private static void longWait(int millis) { ANSWER.put("longWait", nap(millis)); }

    private static long nap(int millis) {
        long began = System.nanoTime();
        Truth.nap(millis);
        return System.nanoTime() - began;
    }

    private static void compute(int millis) {
        for (long end = System.nanoTime() + millis * 1_000_000L; Truth.before(end); ) Truth.spin(50_000);
    }

    /** Two requests of one trace at the same time, as when a service calls itself. */
    private static Object callItself(int millis) throws Exception {
        String trace = (String) ANSWER.get("trace_id");
        Future<?> inner = HELPERS.submit(() -> {
            Tracer.Started root = tracer.serve("GET /inner", trace);
            try (AutoCloseable scope = root.makeCurrent()) {
                Tracer.Started child = tracer.child("select");
                try (AutoCloseable childScope = child.makeCurrent()) {
                    innerWork(millis);
                }
                child.end();
            }
            root.end();
            return null;
        });
        outerWork(millis);
        return inner.get();
    }

    private static void innerWork(int millis) { compute(millis); }
    private static void outerWork(int millis) { compute(millis); }

    /** For spans.methods. Every tenth is slow, and ends with an exception. */
    private static void job(int number) {
        try {
            handleJob(number);
        } catch (IllegalStateException expected) {
            betweenRequests();
        }
    }

    private static void handleJob(int number) {
        handleStep();
        if (number % 10 == 9) {
            longWait(150);
            throw new IllegalStateException();
        }
    }

    private static void handleStep() { compute(5); }
    private static void trifle() { Truth.sink++; }
    private static double trifles(int calls) { return timed(calls, Traced::trifle); }

    private static double timed(int rounds, Runnable step) {
        long began = System.nanoTime();
        for (int i = 0; i < rounds; i++) step.run();
        return (double) (System.nanoTime() - began) / rounds;
    }

    /** Whether a thread that does nothing but switch its context is ever seen in a class of the profiler. */
    private static boolean isHooked() throws Exception {
        CountDownLatch running = new CountDownLatch(1);
        Thread switcher = new Thread(() -> {
            for (; !Thread.currentThread().isInterrupted(); running.countDown()) switches(10_000);
        });
        switcher.start();
        running.await();
        boolean seen = false;
        for (int look = 0; look < 1000 && !seen; look++) {
            seen = Arrays.toString(switcher.getStackTrace()).contains("SidelightSpans");
            LockSupport.parkNanos(200_000);
        }
        switcher.interrupt();
        switcher.join();
        return seen;
    }

    /** Answers with the nanoseconds of one switch: into a request, or out of it. */
    private static void switches(int scopes) {
        Tracer.Started root = tracer.serve("GET /", traceId(0));
        ANSWER.put("nanos", timed(scopes, () -> {
            try {
                root.makeCurrent().close();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }) / 2);
        root.end();
    }
}
