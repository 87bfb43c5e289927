"""Runs the libFuzzer targets from seeds, some of which come from a real JVM. As a program: SECONDS [TARGET...]."""

import contextlib
import gzip
import sqlite3
import struct
import subprocess
import sys
import tempfile
import zlib

from harness import places
from harness.processes import Lab, clean_environment
from support import natives, recordings

TARGETS = [
    "delivery",
    "frame_buffer",
    "heap_histogram",
    "heap_paths",
    "history",
    "jvm_text",
    "modules",
    "request",
    "rewriter",
    "saved_profile",
    "saved_recording",
    "saved_stacks",
    "settings",
    "walker",
]


def record_snapshot(lab):
    jvm = lab.jvm(lab.agentpath(), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
    for command in ("stubs 1", "native 1", "alloc 1"):
        jvm.tell(command)
    snapshot = lab.directory / "snapshot"
    subprocess.run([places.BUILD / "tests/record_snapshot", str(jvm.pid), snapshot], check=True)
    jvm.close()
    return snapshot


def spool_file(body, made_at=1, version=1):
    checked = struct.pack("<IqQ", version, made_at, len(body)) + body
    return b"SLSPOOL\n" + struct.pack("<I", zlib.crc32(checked)) + checked


def ring_record(kind, fixed, variable):
    length = (24 + len(fixed) + len(variable) + 63) // 64 * 64
    return (struct.pack("<QHHIQ", length | 3, kind, 24 + len(fixed), len(variable), 1) + fixed + variable).ljust(
        length, b"\0"
    )


def ring_seed():
    def span(end, flags):
        return struct.pack("<QQQQQIIII", 1, 2, 3, 0, end, 9, 0, flags, 0)

    def sample(source, flags=3):
        start = struct.pack("<HHIIHHQQQQQQ", source, flags, 1, 1 << 16, 8, 0, 1, 100, 1, 0x1010, 0, 0) + bytes(17 * 8)
        labels = struct.pack("<BBH", 2, 17, 8) + b"thread.virtual_id" + bytes(8)
        labels += struct.pack("<BBH", 1, 11, 4) + b"thread.namemain"
        running = span(0, 4) + b"GET"
        sizes = struct.pack("<QQQQHHHHQ", 0x1000, 64, 0, 0, 0, 2, len(labels), len(running), 40)
        return ring_record(
            1, start + sizes, bytes(64) + struct.pack("<II", 32, 32) + bytes(32) + b"[B" + running + labels
        )

    tick = ring_record(2, struct.pack("<Q", 1), b"\1\2\0")
    live = b"".join(
        ring_record(3, struct.pack("<QQQ", source, 1, 2), struct.pack("<QQQ", 1, 1, 100)) for source in (3, 8)
    )
    ends = [ring_record(6, span(0, 0), b""), ring_record(5, span(1, 1), b"GET /")]
    census = [sample(1, flags=0xC0), ring_record(7, struct.pack("<QQ", 1, 5), b"")]
    return b"".join([*map(sample, range(11)), sample(2, flags=0x400), tick, live, *ends, *census])


def heap_histogram_seed():
    signatures = [b"", b"La/B;", b"[[I", b"La/B$$Lambda.0x1f;", b"La/B;"]
    classes = b"".join(struct.pack("<QQQ", 2, 48, len(signature)) + signature for signature in signatures)
    references = b"".join(struct.pack("<IIIIQ", origin, 2, origin % 2, 0, 3) for origin in (0, 1, 2, 4))
    return bytes([len(signatures)]) + classes + references


def heap_paths_seed():
    links = [(24, 0, b"", b""), (0, 0, b"La/B;", b"ALL"), (0, 1, b"[[I", b""), (0, 0, b"", b"\xed\xa0\x81")]
    chain = b"".join(
        struct.pack("<HHHH", *flags, len(name), len(field)) + name + field for *flags, name, field in links
    )
    return struct.pack("<QQ", 7, len(links)) + chain + struct.pack("<QQ", 1, 0)


def message(*fields):
    """Protobuf, from pairs of a field's number and its value."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    return b"".join(
        varint(key << 3) + varint(value)
        if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(value)) + value
        for key, value in fields
    )


def pprof_seed(*columns, value=5000):
    texts = ["", "a.B.run", "B.java", "java.util.concurrent.Lock", "thread.name", "t-1", "thread.state", "blocked"]
    texts += ["target", *(word for column in columns for word in column.split("/"))]
    labels = [(3, message((1, key), (2, key + 1))) for key in (4, 6, 8)]
    return message(
        *((1, message((1, index), (2, index + 1))) for index in range(9, len(texts), 2)),
        (2, message((1, b"\2\1"), (2, b"\7" * len(columns)), *labels)),
        (2, message((1, b"\1\1"), *[(2, value)] * len(columns))),
        *((4, message((1, number), (4, message((1, number), (2, 10))))) for number in (1, 2)),
        (5, message((1, 1), (2, 1), (4, 2))),
        (5, message((1, 2), (2, 3))),
        *((6, text.encode()) for text in texts),
        *[(9, 10**18), (10, 10**9), (12, 1000), (13, 1), (14, len(texts) - 2)],
    )


def our_recordings():
    heap = ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"]
    return [
        subprocess.check_output([places.SIDELIGHT, "report", "-", "-o", "jfr"], input=pprof_seed(*columns))
        for columns in (["samples/count", "wall/nanoseconds"], heap, ["goroutine/count"])
    ]


def history_seeds():
    path = places.ROOT / "tests/history/fixtures/format_1/history.db"
    with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        return [
            path.read_bytes(),
            *(gzip.decompress(data) for (data,) in database.execute("SELECT data FROM contents")),
        ]


def seeds(target):
    maps = b"10000-11000 r--p 00000000 00:01 7 /library.so\n11000-12000 r-xp 00001000 00:01 7 /library.so\n\0"
    counters = b"\xca\xfe\xc0\xc0" + bytes(20) + struct.pack("<IIIIIII", 32, 1, 40, 20, 0, 0, 32) + b"name" + bytes(16)
    return {
        "delivery": [
            spool_file(b"body"),
            gzip.compress(b"body"),
            b"8\na%20b\nCAg\0\x08\x03\x12\x02no",
            b"0\0\0\0\0\0\x06\x0a\x04\x08\x01\x12\x00",
        ],
        "frame_buffer": [ring_seed(), ring_seed() + b"\0"],
        "heap_histogram": [heap_histogram_seed()],
        "heap_paths": [heap_paths_seed()],
        "history": history_seeds(),
        "jvm_text": [
            b"java\n-XX:VMOptionsFile=a\n@b\n-XX:Flags=c\n-cp\n'x y'\n-jar\n/a.jar\nJDK_JAVA_OPTIONS=-Xrs",
            b"[[La/B$$Lambda$1.0x1f;\xed\xa0\x81\xed\xb0\x80\xc0\x80",
            b"_ZN2os13javaTimeNanosEv.cold",
            b"_RNvXs_NtCs1a_4shop6pricesINtB4_4CartFG_RL0_hEuENtB4_5Total5total",
            b"a:\n  c: [1, {d: e}]\n  b: 'f'\na.b = g\\\r\n \\u00e9",
            b"0\nreturn code: 0\n",
            counters,
        ],
        "modules": [maps + files for files in natives.fuzzing_seeds()],
        "request": [
            b"seconds=1.5&format=collapsed&value=cpu&annotate",
            b"from=-5m&to=2026-01-31T12:00:00.5+01:00",
            b"endpoint==GET /&span_id=00000000000000aa&slower_than=1s&ids=span",
        ],
        "rewriter": [path.read_bytes() for path in sorted(places.compiled("java").glob("*.class"))],
        "saved_profile": [
            pprof_seed("samples/count", "cpu/nanoseconds"),
            pprof_seed("samples/count", "wall/nanoseconds"),
            pprof_seed("samples/count", "events/count", value=1 << 62),
            pprof_seed("contentions/count", "delay/nanoseconds", value=1 << 62),
            pprof_seed("contentions/count", "delay/nanoseconds"),
            pprof_seed("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"),
            pprof_seed("goroutine/count"),
            gzip.compress(pprof_seed("goroutine/count")) * 2,
        ],
        "saved_recording": [*recordings.seeds(), *our_recordings()],
        "saved_stacks": [
            b"[main tid=7];a/B.run(La/B|)V_[j];libc.so.6`read;/lib/libz.so;sys_read_[k] 12\r\n\r\n",
            b"# b\na\\x3b;byte[]_[i]\t3",
            "a.B$$Lambda$1.0x1f.run;os::sleep(long) 5\n[truncated];x 7 1\n".encode("utf-16"),
        ],
        "settings": [
            (places.ROOT / "config/sidelight.yaml").read_bytes(),
            b"--window=1h 30m\n--pid\n1,2\n--listen=[::1]:80\n--labels=a=b\n--otlp-headers=a=%20b",
            b"SIDELIGHT_FRAME_BUFFER=4Mi\nOTEL_EXPORTER_OTLP_METRICS_TIMEOUT=100\nOTEL_RESOURCE_ATTRIBUTES=a=b",
        ],
        "walker": [struct.pack("<HHHBBQ", record, record, 8, record % 4, 7, 0) for record in range(0, 600, 5)],
    }[target]


def fuzz(lab, target, snapshot, *options):
    """Returns the number of runs."""
    corpus = lab.directory / f"corpus-{target}"
    corpus.mkdir()
    for number, seed in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(seed)
    command = [places.SANITIZED / f"tests/fuzz_{target}", "-timeout=30", f"-artifact_prefix={places.BUILD}/{target}-"]
    variables = {
        "SNAPSHOT": str(snapshot),
        "SCRATCH": str(lab.directory),
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
    }
    result = subprocess.run(
        [*command, "-print_final_stats=1", *options, corpus],
        env=clean_environment(variables),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert result.returncode == 0, result.stderr[-5000:]
    return int(result.stderr.partition("number_of_executed_units:")[2].split()[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as own_lab:
        recorded = record_snapshot(own_lab)
        for name in sys.argv[2:] or TARGETS:
            print(
                f"{name}: {fuzz(own_lab, name, recorded, f'-max_total_time={sys.argv[1]}')} runs, no fault", flush=True
            )
