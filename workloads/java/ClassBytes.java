import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Base64;

/** Reads class names, and prints each one's class file in Base64, or an empty line if it has none. */
public final class ClassBytes {
    private ClassBytes() {}

    public static void main(String[] args) throws IOException {
        BufferedReader names = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        byte[] piece = new byte[1 << 16];
        for (String name; (name = names.readLine()) != null; ) {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            try (InputStream in = ClassLoader.getSystemResourceAsStream(name.replace('.', '/') + ".class")) {
                for (int bytes; in != null && (bytes = in.read(piece)) > 0; ) file.write(piece, 0, bytes);
            }
            System.out.println(Base64.getEncoder().encodeToString(file.toByteArray()));
        }
    }
}
