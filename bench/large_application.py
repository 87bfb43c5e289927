"""Generates an application of 60,000 methods and 300 threads.

Its methods are in layers. Each endpoint has a path of its own through them, computes and allocates on the way, and
then waits as for a database. Some endpoints are far more popular than others.
"""

import hashlib
import random
import subprocess
import tempfile
from pathlib import Path

from harness import places

LAYERS, CLASSES, METHODS = 30, 20, 100
THREADS, ENDPOINTS = 300, 8000

MAIN = """
import java.util.Scanner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

public final class Large {
    static volatile Object escape;

    static long query(long value) {
        LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(50_000_000, 250_000_000));
        return value;
    }

    static long serve(int endpoint) {
        long path = endpoint * 0x9e3779b97f4a7c15L;
        switch (endpoint %% %(entries)d) {
            %(cases)s
            default: return 0;
        }
    }

    public static void main(String[] args) throws Exception {
        AtomicLong served = new AtomicLong();
        for (int i = 0; i < %(threads)d; i++) {
            new Thread(() -> {
                for (;; served.incrementAndGet()) {
                    escape = serve((int) (Math.pow(ThreadLocalRandom.current().nextDouble(), 3) * %(endpoints)d));
                }
            }, "worker-" + i).start();
        }
        System.out.println("{\\"ready\\":1}");
        for (Scanner in = new Scanner(System.in); in.hasNextLine(); ) {
            long before = served.get();
            Thread.sleep(1000L * Integer.parseInt(in.nextLine().split(" ")[1]));
            System.out.println("{\\"requests\\":" + (served.get() - before) + "}");
        }
    }
}
"""

METHOD = """
    static long m{number}(long path, long value) {{
        long[] row = new long[{cells}];
        for (int i = 0; i < {steps}; i++) row[i % {cells}] = value = value * {factor}L + (value >>> 29);
        Large.escape = row;
        return (path >>> {bit} & 1) == 0 ? {first} : {second};
    }}
"""


def call(chance: random.Random, layer: int) -> str:
    if layer == LAYERS:
        return "Large.query(value)"
    return f"C{layer}_{chance.randrange(CLASSES)}.m{chance.randrange(METHODS)}(path, value)"


def sources() -> dict[str, str]:
    chance = random.Random(1)
    cases = [f"case {i}: return C0_{i % CLASSES}.m{i // CLASSES}(path, 1);" for i in range(CLASSES * METHODS)]
    files = {
        "Large": MAIN % {"entries": len(cases), "cases": "\n".join(cases), "threads": THREADS, "endpoints": ENDPOINTS}
    }
    for layer in range(LAYERS):
        for name in (f"C{layer}_{index}" for index in range(CLASSES)):
            methods = "".join(
                METHOD.format(
                    number=number,
                    cells=chance.randrange(4, 200),
                    steps=chance.randrange(100, 1500),
                    factor=chance.getrandbits(40) | 1,
                    bit=layer + 20,
                    first=call(chance, layer + 1),
                    second=call(chance, layer + 1),
                )
                for number in range(METHODS)
            )
            files[name] = f"final class {name} {{{methods}}}\n"
    return files


def compiled() -> Path:
    classes = places.BUILD / f"classes-large-{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]}"
    if not classes.exists():
        with tempfile.TemporaryDirectory(dir=places.BUILD) as directory:
            for name, text in sources().items():
                Path(directory, f"{name}.java").write_text(text)
            javac = [places.java_home(17) / "bin/javac", "-d", f"{directory}/classes", *Path(directory).glob("*.java")]
            subprocess.run(javac, check=True)
            Path(directory, "classes").rename(classes)
    return classes
