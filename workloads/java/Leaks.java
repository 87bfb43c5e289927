import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;

/** Truth's commands that hold memory, mostly outside the Java heap. They answer with the bytes that they took. */
final class Leaks {
    private static final int BUFFER_BYTES = 64 << 10;
    /** What zlib's manual gives for the default window and memory level. */
    private static final int DEFLATER_BYTES = (256 + 6) << 10;
    private static final List<Object> KEPT = new ArrayList<>();
    private static final Random RANDOM = new Random();

    private Leaks() {}

    static boolean run(String command, int n, long deadline) throws Exception {
        switch (command) {
            case "directBuffers": directBuffers(n); break;
            case "nettyBuffers": nettyBuffers(n); break;
            case "deflaters": deflaters(n); break;
            case "leaky": System.load(new File("libleaky.so").getAbsolutePath()); break;
            case "mallocs": mallocs(n); break;
            case "freeMallocs": freeAll(); break;
            case "mallocPairs": Truth.add("picoseconds", pairs(n)); break;
            case "mutexes": Truth.add("waitForMutex", contend(n)); break;
            case "forks": Truth.add("children", forks(n)); break;
            case "plugins": plugins(deadline); break;
            case "directLeak": while (Truth.before(deadline)) leakSlowly(); break;
            case "sessions": Sessions.fill(n); break;
            case "customers": Sessions.fillCustomers(n); break;
            case "reserve": Truth.add("reserved", reserve((long) n << 30)); break;
            case "forgetBuffers": forget(); break;
            default: return false;
        }
        return true;
    }

    private static void directBuffers(int mebibytes) {
        for (long bytes = 0; bytes < (long) mebibytes << 20; ) {
            bytes += keepBuffer(RANDOM.nextInt(2 * BUFFER_BYTES) + 1);
            dropBuffer();
        }
        collect();
    }

    private static int keepBuffer(int bytes) {
        KEPT.add(ByteBuffer.allocateDirect(bytes));
        Truth.add("keepBuffer", bytes);
        return bytes;
    }

    private static void dropBuffer() {
        Truth.escape = ByteBuffer.allocateDirect(BUFFER_BYTES);
        Truth.escape = null;
        Truth.add("dropBuffer", BUFFER_BYTES);
    }

    private static void leakSlowly() {
        keepBuffer(1 << 20);
        Truth.nap(20);
    }

    private static void forget() {
        KEPT.clear();
        collect();
    }

    private static void collect() {
        System.gc();
    }

    private static void nettyBuffers(int mebibytes) throws Exception {
        Class<?> type = Class.forName("io.netty.buffer.PooledByteBufAllocator");
        Object pool = type.getField("DEFAULT").get(null);
        for (int i = 0; i < (mebibytes << 20) / BUFFER_BYTES; i++) {
            KEPT.add(type.getMethod("directBuffer", int.class).invoke(pool, BUFFER_BYTES));
            Truth.add("nettyBuffers", BUFFER_BYTES);
        }
    }

    private static void deflaters(int count) {
        for (int i = 0; i < count; i++) {
            keepDeflater();
            endDeflater();
        }
    }

    private static void keepDeflater() {
        KEPT.add(new Deflater());
        Truth.add("keepDeflater", DEFLATER_BYTES);
    }

    private static void endDeflater() {
        new Deflater().end();
    }

    private static void mallocs(int mebibytes) {
        Truth.add("leaky_keep", leak((long) mebibytes << 20));
    }

    private static void plugins(long deadline) {
        while (Truth.before(deadline)) Truth.add("loads", usePlugin(new File("libplugin.so").getAbsolutePath()));
    }

    private static native long leak(long bytes);
    private static native long reserve(long bytes);
    private static native void freeAll();
    private static native long pairs(int count);
    private static native long contend(int rounds);
    private static native int forks(int count);
    private static native int usePlugin(String path);
}
