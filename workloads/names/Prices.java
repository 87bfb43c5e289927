package shop.cart;

/** Computes for ever, in a class within a class within a package. */
public final class Prices {
    static volatile long sink; // were it private, javac's accessor would take most samples from the hot line

    private Prices() {
    }

    static final class Tax {
        static void add() {
            for (int i = 0; i < 1_000_000; i++) sink += i; // the hot line
        }
    }

    public static void main(String[] args) {
        System.out.println("{\"ready\": 1}");
        while (true) Tax.add();
    }
}
