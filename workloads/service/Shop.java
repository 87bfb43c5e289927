package service;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import lanes.Lanes;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The endpoints. Each does its work in the lane of its id, so a stack shows which request it belongs to. */
@RestController
public class Shop {
    private static final int PRODUCTS = 2000;
    private static final int CONNECTIONS = 3;

    final HikariDataSource pool = new HikariDataSource();
    final Object stock = new Object();
    final ReentrantLock orders = new ReentrantLock();
    private final String downstream;

    Shop(@Value("${downstream}") String downstream) throws SQLException {
        this.downstream = downstream;
        pool.setJdbcUrl("jdbc:h2:mem:shop");
        pool.setMaximumPoolSize(CONNECTIONS);
        try (Connection connection = pool.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute("create table products (id int primary key, name varchar, cents int) as "
                    + "select x, 'article ' || x, mod(x * 7919, 10000) from system_range(1, " + PRODUCTS + ")");
        }
    }

    @GetMapping("/products/{id}")
    public String product(@PathVariable("id") int id) throws Exception {
        return Lanes.run(id, () -> cheapest(id).get(0));
    }

    @GetMapping("/search/{id}")
    public String search(@PathVariable("id") int id) throws Exception {
        return Lanes.run(id, () -> "found " + rank(id, 6000));
    }

    @GetMapping("/cart/{id}")
    public String cart(@PathVariable("id") int id) throws Exception {
        return Lanes.run(id, () -> reserve() + rank(id, 4000));
    }

    @GetMapping("/orders/{id}")
    public String order(@PathVariable("id") int id) throws Exception {
        return Lanes.run(id, () -> place() + rank(id, 4000));
    }

    /** The downstream takes as many milliseconds as the client asks for. */
    @GetMapping("/quotes/{id}")
    public String quote(@PathVariable("id") int id, @RequestParam("delay") int delay) throws Exception {
        return Lanes.run(id, () -> rank(id, 4000) + askDownstream(delay));
    }

    private List<String> cheapest(int id) throws SQLException {
        try (Connection connection = pool.getConnection();
                PreparedStatement query = connection.prepareStatement(
                        "select name from products where name <> ? order by mod(cents + ?, 10000) limit 200")) {
            query.setString(1, "article " + id);
            query.setInt(2, id);
            List<String> names = new ArrayList<>();
            for (ResultSet rows = query.executeQuery(); rows.next(); ) names.add(rows.getString(1));
            return names;
        }
    }

    private static String rank(int seed, int articles) {
        List<String> names = new ArrayList<>();
        for (int i = 0; i < articles; i++) names.add("article " + (seed + i) * 7919L % 10_007);
        names.sort(null);
        return names.get(0);
    }

    private String reserve() throws InterruptedException {
        long began = System.nanoTime();
        synchronized (stock) {
            Books.waitedForLock(began);
            Thread.sleep(10);
        }
        return "reserved ";
    }

    private String place() throws InterruptedException {
        long began = System.nanoTime();
        orders.lock();
        try {
            Books.waitedForLock(began);
            Thread.sleep(10);
        } finally {
            orders.unlock();
        }
        return "placed ";
    }

    String askDownstream(int delay) throws IOException {
        URI address = URI.create(downstream + "/" + delay);
        try (InputStream answer = address.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            return " costs " + answer.readAllBytes().length;
        }
    }
}
