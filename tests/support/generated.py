"""A made-up application with thousands of methods, whose stacks hardly ever repeat."""

import random
import subprocess

from harness import places

METHODS_IN_A_CLASS = 100
MAIN = """
public class Wide {
    static volatile Object escape;

    /** Each line is a number of milliseconds to work. */
    public static void main(String[] args) throws Exception {
        java.io.BufferedReader in = new java.io.BufferedReader(new java.io.InputStreamReader(System.in));
        java.util.Random random = new java.util.Random(1);
        System.out.println("{\\"ready\\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            for (long end = System.nanoTime() + Long.parseLong(line) * 1000000; System.nanoTime() < end; ) {
                Service0.handleRequest0(%d, random.nextLong());
                java.util.concurrent.locks.LockSupport.parkNanos(200000);
            }
            System.out.println("{\\"done\\":1}");
        }
    }
}
"""


def wide_application(directory, methods=6000, depth=50):
    """Returns the class path of Wide. Each of its stacks allocates one large array."""
    chance = random.Random(1)

    def call():
        number = chance.randrange(methods)
        return f"Service{number // METHODS_IN_A_CLASS}.handleRequest{number}(depth - 1, path >>> 1)"

    source = MAIN % depth
    for first in range(0, methods, METHODS_IN_A_CLASS):
        source += f"class Service{first // METHODS_IN_A_CLASS} {{\n"
        for number in range(first, first + METHODS_IN_A_CLASS):
            source += f"static void handleRequest{number}(int depth, long path) {{\n"
            source += "if (depth == 0) Wide.escape = new byte[1 << 18];\n"
            source += f"else if (depth > 12 && depth % 8 != 0 || (path & 1) == 0) {call()};\nelse {call()};\n}}\n"
        source += "}\n"
    (directory / "Wide.java").write_text(source)
    subprocess.run([places.java_home(17) / "bin/javac", "-d", directory / "wide", directory / "Wide.java"], check=True)
    return directory / "wide"
