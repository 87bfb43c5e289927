package service;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Things that go wrong in the shop. One is planted at a time, by its name; "nothing" ends it. */
@RestController
public class Incidents {
    private static final Map<Long, byte[]> SESSIONS = new ConcurrentHashMap<>();
    private static final Queue<ByteBuffer> BUFFERS = new ConcurrentLinkedQueue<>();
    private static final AtomicLong NEXT_SESSION = new AtomicLong();
    private static final AtomicLong BAD_COUPONS = new AtomicLong();
    private static volatile String planted = "nothing";

    private final Shop shop;
    private final SimpleAsyncTaskExecutor jobs = new SimpleAsyncTaskExecutor("job-");
    private Object[] catalogue;

    private interface Step {
        void run() throws Exception;
    }

    Incidents(Shop shop, @Value("${spring.threads.virtual.enabled:false}") boolean virtual) {
        this.shop = shop;
        jobs.setVirtualThreads(virtual);
        jobs.setDaemon(true);
    }

    /** Answers with the exceptions so far. */
    @GetMapping("/truth/plant/{name}")
    public Map<String, Long> plant(@PathVariable("name") String name) {
        planted = name;
        switch (name) {
            case "monitor" -> repeat(name, this::syncStock, this::tidyUp);
            case "lock" -> repeat(name, this::syncOrders, this::tidyUp);
            case "pool" -> repeat(name, this::export);
            case "gc" -> repeat(name, this::refreshCatalogue);
            case "deadlock" -> deadlock();
            case "nothing" -> forget();
            default -> { }
        }
        return Map.of("exceptions", BAD_COUPONS.get());
    }

    /** What each request does on top of its work. */
    static void onRequest() {
        switch (planted) {
            case "exceptions" -> { for (int i = 0; i < 20; i++) parseCoupon("SAVE-" + i); }
            case "regex" -> { for (int i = 0; i < 200; i++) matchRow("article " + i); }
            case "heap" -> keepSession();
            case "offheap" -> keepBuffer();
            default -> { }
        }
    }

    private static void parseCoupon(String code) {
        try {
            Integer.parseInt(code);
        } catch (NumberFormatException expected) {
            BAD_COUPONS.incrementAndGet();
        }
    }

    private static void matchRow(String row) {
        if (!row.matches("(article|item) [0-9]{1,4}( \\(.*\\))?")) throw new IllegalStateException(row);
    }

    private static void keepSession() {
        SESSIONS.put(NEXT_SESSION.incrementAndGet(), new byte[8 << 10]);
    }

    private static void keepBuffer() {
        BUFFERS.add(ByteBuffer.allocateDirect(8 << 10));
    }

    private void forget() {
        SESSIONS.clear();
        BUFFERS.clear();
        catalogue = null;
    }

    private void repeat(String name, Step... steps) {
        for (Step step : steps) start(() -> { while (planted.equals(name)) step.run(); });
    }

    private void start(Step step) {
        jobs.execute(() -> {
            try {
                step.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    private void syncStock() throws Exception {
        synchronized (shop.stock) {
            shop.askDownstream(300);
        }
        Thread.sleep(700);
    }

    private void syncOrders() throws Exception {
        shop.orders.lock();
        try {
            shop.askDownstream(300);
        } finally {
            shop.orders.unlock();
        }
        Thread.sleep(700);
    }

    private void tidyUp() throws InterruptedException {
        Thread.sleep(1000);
    }

    private void export() throws Exception {
        List<Connection> held = new ArrayList<>();
        while (held.size() < shop.pool.getMaximumPoolSize()) held.add(shop.pool.getConnection());
        shop.askDownstream(400);
        for (Connection connection : held) connection.close();
        Thread.sleep(600);
    }

    private void refreshCatalogue() throws InterruptedException {
        if (catalogue == null) {
            Object[] articles = new Object[10_000_000];
            for (int i = 0; i < articles.length; i++) articles[i] = new Object();
            catalogue = articles;
        }
        System.gc();
        Thread.sleep(5000);
    }

    private void deadlock() {
        Object[] accounts = {new Object(), new Object()};
        ReentrantLock[] shelves = {new ReentrantLock(), new ReentrantLock()};
        CountDownLatch taken = new CountDownLatch(4);
        start(() -> transfer(accounts[0], accounts[1], taken));
        start(() -> transfer(accounts[1], accounts[0], taken));
        start(() -> restock(shelves[0], shelves[1], taken));
        start(() -> restock(shelves[1], shelves[0], taken));
    }

    private static void transfer(Object from, Object to, CountDownLatch taken) throws InterruptedException {
        synchronized (from) {
            taken.countDown();
            taken.await();
            synchronized (to) {
                to.notifyAll();
            }
        }
    }

    private static void restock(ReentrantLock from, ReentrantLock to, CountDownLatch taken)
            throws InterruptedException {
        from.lock();
        taken.countDown();
        taken.await();
        to.lock();
    }
}
