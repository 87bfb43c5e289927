import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Has libcaller.so call back. Each line gives a way, the seconds to go on for, and the work that each call does. */
public class Callbacks {
    static final int ROUNDS = 500;
    static final String LIBRARY = new File("libcaller.so").getAbsolutePath();
    private static volatile int work;
    private static volatile Object escape;

    static int called(int seed) {
        for (int i = work; i > 0; i--) seed = seed * 31 + (seed >>> 7);
        if (work > 0) escape = new int[256];
        return seed;
    }

    private static native int callByJni(int rounds);

    private static native int callFromLateThread();

    static void rest() throws InterruptedException {
        Thread.sleep(3000);
    }

    void call(String way) throws Throwable {
        if (way.equals("late")) callFromLateThread();
        else if (way.equals("idle")) Truth.idle(work);
        else callByJni(ROUNDS);
    }

    final void serve() throws Throwable {
        System.load(LIBRARY);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            work = Integer.parseInt(words[2]);
            long deadline = System.nanoTime() + Integer.parseInt(words[1]) * 1_000_000_000L;
            do {
                call(words[0]);
            } while (System.nanoTime() < deadline);
            System.out.println("{\"done\":1}");
        }
    }

    public static void main(String[] args) throws Throwable {
        new Callbacks().serve();
    }
}
