package lanes;

import java.util.concurrent.Callable;

/** Puts one of eight frames on the stack. A request's trace id ends with the number of its lane. */
public final class Lanes {
    public static final int COUNT = 8;

    private Lanes() {}

    public static <T> T run(int number, Callable<T> work) throws Exception {
        switch (number % COUNT) {
            case 0: return lane0(work);
            case 1: return lane1(work);
            case 2: return lane2(work);
            case 3: return lane3(work);
            case 4: return lane4(work);
            case 5: return lane5(work);
            case 6: return lane6(work);
            default: return lane7(work);
        }
    }

    private static <T> T lane0(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane1(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane2(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane3(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane4(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane5(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane6(Callable<T> work) throws Exception { return work.call(); }
    private static <T> T lane7(Callable<T> work) throws Exception { return work.call(); }
}
