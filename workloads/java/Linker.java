import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;

/** Reads class names, has the JVM verify each one from the given jar, and prints a line: "linked", or the error. */
public final class Linker {
    private Linker() {}

    private static String link(String name, ClassLoader loader) {
        try {
            // Reflection links a class, and runs none of its code.
            Class.forName(name, false, loader).getConstructors();
            return "linked";
        } catch (LinkageError | ClassNotFoundException e) {
            return e.toString().replace('\n', ' ');
        }
    }

    public static void main(String[] args) throws IOException {
        BufferedReader names = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        URL[] jar = {new File(args[0]).toURI().toURL()};
        try (URLClassLoader loader = new URLClassLoader(jar, ClassLoader.getSystemClassLoader().getParent())) {
            for (String name; (name = names.readLine()) != null; ) System.out.println(link(name, loader));
        }
    }
}
