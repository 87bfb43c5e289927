package service;

import com.sun.management.ThreadMXBean;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.HandlerMapping;

/** What the requests really cost, by the JVM's own counters. Times are in nanoseconds. */
@RestController
public class Books {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final ThreadLocal<long[]> LOCK_WAIT = ThreadLocal.withInitial(() -> new long[1]);
    private static final long SLOW = 100_000_000;

    private Map<String, Map<String, Long>> routes = new HashMap<>();
    private Map<String, Long> slowTraces = new HashMap<>();
    private final AtomicInteger running = new AtomicInteger();

    static void waitedForLock(long since) {
        LOCK_WAIT.get()[0] += System.nanoTime() - since;
    }

    /** All since the last call. A request is booked a moment after its client has the answer. */
    @GetMapping("/truth")
    public Map<String, Object> truth() throws InterruptedException {
        while (running.get() > 1) Thread.sleep(1);
        return closeBooks();
    }

    private synchronized Map<String, Object> closeBooks() {
        Map<String, Object> truth = Map.of("routes", routes, "slow", slowTraces);
        routes = new HashMap<>();
        slowTraces = new HashMap<>();
        return truth;
    }

    private synchronized void book(String route, String traceParent, Map<String, Long> costs) {
        Map<String, Long> sums = routes.computeIfAbsent(route, unused -> new HashMap<>());
        costs.forEach((name, amount) -> sums.merge(name, amount, Long::sum));
        if (traceParent != null && costs.get("wall") >= SLOW) {
            slowTraces.put(traceParent.split("-")[1], costs.get("wall"));
        }
    }

    /** Measures a request as early and as late as Tomcat lets an application do. */
    final class Clerk extends ValveBase {
        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            running.incrementAndGet();
            try {
                measure(request, response);
            } finally {
                running.decrementAndGet();
            }
        }

        private void measure(Request request, Response response) throws IOException, ServletException {
            long cpu = THREADS.getCurrentThreadCpuTime();
            long bytes = THREADS.getCurrentThreadAllocatedBytes();
            long began = System.nanoTime();
            LOCK_WAIT.get()[0] = 0;
            Incidents.onRequest();
            getNext().invoke(request, response);
            response.finishResponse();
            Object route = request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE);
            if (!String.valueOf(route).startsWith("/truth")) {
                book(String.valueOf(route), request.getHeader("traceparent"), Map.of(
                        "requests", 1L,
                        "wall", System.nanoTime() - began,
                        "cpu", THREADS.getCurrentThreadCpuTime() - cpu,
                        "alloc", THREADS.getCurrentThreadAllocatedBytes() - bytes,
                        "lock", LOCK_WAIT.get()[0]));
            }
        }
    }
}
