import com.github.luben.zstd.Zstd;
import com.sun.jna.NativeLibrary;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.Native;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import net.jpountz.lz4.LZ4Factory;
import org.rocksdb.RocksDB;
import org.xerial.snappy.Snappy;

/** Works for a moment in the native library that a line names: one that a jar unpacks, or else one for JNA to load. */
public final class Natives {
    private static final byte[] DATA = new byte[1 << 18];
    private static final Map<String, NativeLibrary> LOADED = new HashMap<>(); // or JNA would unload them
    private static RocksDB rocks;

    private Natives() {
    }

    private static void work(String library) throws Exception {
        switch (library) {
            case "zstd": Zstd.compress(DATA); break;
            case "snappy": Snappy.compress(DATA); break;
            case "lz4": LZ4Factory.nativeInstance().highCompressor().compress(DATA); break;
            case "netty":
                Epoll.ensureAvailability();
                Native.newEventFd().close();
                break;
            case "rocksdb":
                rocks = rocks == null ? RocksDB.open("rocks") : rocks;
                rocks.get(DATA);
                break;
            case "sqlite":
                try (Connection connection = DriverManager.getConnection("jdbc:sqlite::memory:");
                        Statement statement = connection.createStatement()) {
                    statement.execute("select length(hex(randomblob(1000000)))");
                }
                break;
            default:
                LOADED.computeIfAbsent(library, NativeLibrary::getInstance).getFunction("work").invokeVoid(null);
                break;
        }
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        for (int i = 0; i < DATA.length; i++) DATA[i] = (byte) random.nextInt(16);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("{\"ready\": 1}");
        for (String library; (library = input.readLine()) != null; System.out.println("{\"done\": 1}")) {
            work(library);
            for (long end = System.nanoTime() + 150_000_000; System.nanoTime() < end;) work(library);
        }
    }
}
