import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Truth's command "sessions N": N are kept in a map, half as many in a linked one, 3 in a list, and 2 only weakly. */
final class Sessions {
    static final Map<Integer, Session> ALL = new ConcurrentHashMap<>();
    static final Cache CACHE = new Cache();
    static final List<Object> WEAK = new ArrayList<>();
    static final Map<Integer, Customer> CUSTOMERS = new TreeMap<>();
    static Link waiting;
    static long[] largest;

    private Sessions() {}

    /** Constants and inherited fields come before a class's own in the JVM's numbering. */
    interface Limits extends Serializable {
        int MOST = 5;
        String NAME = "limits";
    }

    static class Named implements Limits {
        static final long serialVersionUID = 1;
        final Object name = "secret-content";
        int size;
    }

    static final class Cache extends Named implements Limits {
        static final long serialVersionUID = 1;
        final Object before = new Object();
        final Map<Integer, Session> recent = new LinkedHashMap<>();
        final Object after = new Object();
    }

    static final class Session {
        final Cache owner = CACHE;
    }

    static final class Link {
        final Session session = new Session();
        final Link next = waiting;
    }

    static final class Customer {
        final Cart cart = new Cart(this);
    }

    static final class Cart {
        final Customer owner;

        Cart(Customer owner) {
            this.owner = owner;
        }
    }

    /** The entries of the map point back at their parents, and the carts at their owners. */
    static void fillCustomers(int count) {
        for (int i = 0; i < count; i++) CUSTOMERS.put(i, new Customer());
    }

    static void fill(int count) {
        for (int i = 0; i < count; i++) ALL.put(i, new Session());
        for (int i = 0; i < count / 2; i++) CACHE.recent.put(i, new Session());
        for (int i = 0; i < 3; i++) waiting = new Link();
        for (int i = 0; i < 2; i++) WEAK.add(new WeakReference<>(new Session()));
        largest = new long[4 << 20];
    }
}
