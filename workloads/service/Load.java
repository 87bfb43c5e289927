package service;

import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import lanes.Lanes;

/**
 * The service's clients and its downstream. Reads lines of "PORT SECONDS RATE SLOW ORDER", sends that many requests a
 * second at random times, and answers with a line of JSON. The downstream is slow for SLOW percent of the quotes. The
 * ORDER of the routes is "random" or "turns".
 */
public final class Load {
    private static final String[] ROUTES = {"products", "search", "cart", "orders", "quotes"};
    private static final int CONNECTIONS = 64;
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static final Random RANDOM = new Random();

    private Load() {}

    public static void main(String[] args) throws Exception {
        System.setProperty("http.maxConnections", String.valueOf(CONNECTIONS));
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.out.println("{\"downstream\":" + startDownstream() + "}");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            int sent = send(words[0], Integer.parseInt(words[1]), Integer.parseInt(words[2]),
                    Integer.parseInt(words[3]), words[4].equals("turns"));
            System.out.println("{\"requests\":" + sent + "}");
        }
        System.exit(0);
    }

    private static int startDownstream() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), CONNECTIONS);
        server.createContext("/", exchange -> {
            long until = System.nanoTime() + Long.parseLong(exchange.getRequestURI().getPath().substring(1)) * 1000_000;
            waitUntil(until);
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.setExecutor(THREADS);
        server.start();
        return server.getAddress().getPort();
    }

    private static void waitUntil(long time) {
        for (long left; (left = time - System.nanoTime()) > 0; ) LockSupport.parkNanos(left);
    }

    private static int send(String port, int seconds, int rate, int slowPercent, boolean inTurns) throws Exception {
        Semaphore room = new Semaphore(CONNECTIONS);
        List<Future<?>> answers = new ArrayList<>();
        long next = System.nanoTime();
        for (long end = next + seconds * 1_000_000_000L; System.nanoTime() - end < 0; ) {
            waitUntil(next);
            room.acquire();
            next = Math.max(next, System.nanoTime() - 10_000_000) - (long) (Math.log(RANDOM.nextDouble()) * 1e9 / rate);
            int id = RANDOM.nextInt(1_000_000);
            int delay = RANDOM.nextInt(100) < slowPercent ? 200 + RANDOM.nextInt(400) : 0;
            String route = ROUTES[inTurns ? answers.size() % ROUTES.length : RANDOM.nextInt(ROUTES.length)];
            String trace = String.format("%016x%015x%x", RANDOM.nextLong(), RANDOM.nextLong() >>> 4, id % Lanes.COUNT);
            answers.add(THREADS.submit(() -> {
                try {
                    return get("http://127.0.0.1:" + port + "/" + route + "/" + id + "?delay=" + delay, trace);
                } finally {
                    room.release();
                }
            }));
        }
        for (Future<?> answer : answers) answer.get();
        return answers.size();
    }

    private static byte[] get(String url, String trace) throws IOException {
        HttpURLConnection connection = (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        connection.setRequestProperty("traceparent", "00-" + trace + "-" + trace.substring(0, 16) + "-01");
        try (InputStream body = connection.getInputStream()) {
            return body.readAllBytes();
        }
    }
}
