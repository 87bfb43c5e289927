import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/**
 * Spends its time entering and leaving tiny methods, where frames are half built. Run it without inlining, and with
 * the methods named interpreted* kept from the compilers. Reads "calls SECONDS" or "throws SECONDS".
 */
public final class Edges {
    private static final Step[] STEPS = {new Leaf(), new Locking(), new Copying(), new Crossing(), new Allocating()};
    private static final IllegalStateException THROWN = new IllegalStateException();
    private static final long[] WORDS = new long[24];
    private static Object escape;

    private Edges() {}

    public static void main(String[] args) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            boolean throwing = line.startsWith("throws");
            long deadline = System.nanoTime() + Long.parseLong(line.substring(line.indexOf(' ') + 1)) * 1_000_000_000L;
            while (System.nanoTime() - deadline < 0) rounds(throwing);
            System.out.println("{\"done\":1}");
        }
    }

    private static void rounds(boolean throwing) {
        for (int i = 0; i < 1000; i++) WORDS[0] += throwing ? catcher(i) : outer(i);
    }

    private static long outer(int i) { return inner(STEPS[i % STEPS.length], i) + 1; }
    private static long inner(Step step, long x) { return step.apply(x) + 1; }
    private static long interpretedMiddle(long x) { return interpretedInner(x) + 1; }
    private static long interpretedInner(long x) { return wide(x, 1, 2, 3, 4, 5, 6, 7, 8, 9); }

    /** Some of its arguments are passed on the stack. */
    private static long wide(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
        return a + b + c + d + e + f + g + h + i + j;
    }

    private static long catcher(int i) {
        try {
            return passer(i);
        } catch (IllegalStateException expected) {
            return 0;
        }
    }

    private static long passer(int i) { return thrower(i) + 1; }

    private static long thrower(int i) {
        if (i % 2 == 0) throw THROWN;
        return i;
    }

    private interface Step {
        long apply(long x);
    }

    private static final class Leaf implements Step {
        @Override public long apply(long x) { return x + Float.floatToRawIntBits(x) + System.identityHashCode(this); }
    }

    private static final class Locking implements Step {
        @Override public synchronized long apply(long x) { return x + 1; }
    }

    private static final class Copying implements Step {
        @Override public long apply(long x) {
            System.arraycopy(WORDS, 1, WORDS, 2, (int) x % 20);
            return (long) Math.sin(x);
        }
    }

    private static final class Crossing implements Step {
        @Override public long apply(long x) { return interpretedMiddle(x) + 1; }
    }

    private static final class Allocating implements Step {
        @Override public long apply(long x) {
            escape = new Object[(int) x % 20];
            return x;
        }
    }
}
