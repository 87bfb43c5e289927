"""Small flight recordings, made by hand: seeds for the fuzzer, and files that no recorder would write."""

import struct

PRIMITIVES = {name: "" for name in ("long", "int", "boolean", "byte", "float", "double", "java.lang.String")}
PLACE = "startTime:long eventThread:*Thread stackTrace:*Trace"
SAMPLE = "startTime:long sampledThread:*Thread stackTrace:*Trace state:*Text"
TYPES = PRIMITIVES | {
    "Text": "string:java.lang.String",
    "Class": "name:*Text",
    "Method": "type:*Class name:*Text descriptor:*Text",
    "Frame": "method:*Method lineNumber:int type:*Text",
    "Trace": "truncated:boolean frames:[Frame",
    "Thread": "osName:java.lang.String javaName:java.lang.String",
    "jdk.ActiveSetting": "startTime:long id:long name:java.lang.String value:java.lang.String",
    "jdk.ExecutionSample": SAMPLE,
    "profiler.WallClockSample": f"{SAMPLE} samples:int",
    "jdk.CPUTimeSample": f"{PLACE} samplingPeriod:long",
    "jdk.CPUTimeSamplesLost": f"{PLACE} lostSamples:int",
    "jdk.ObjectAllocationSample": f"{PLACE} objectClass:*Class weight:long",
    "jdk.ThreadAllocationStatistics": "startTime:long thread:*Thread allocated:long",
    "jdk.ObjectAllocationInNewTLAB": f"{PLACE} objectClass:*Class allocationSize:long tlabSize:long",
    "profiler.LiveObject": f"{PLACE} objectClass:*Class allocationSize:long",
    "jdk.JavaMonitorEnter": f"{PLACE} monitorClass:*Class duration:long",
    "jdk.ThreadPark": f"{PLACE} parkedClass:*Class duration:long",
    "jdk.MethodTrace": f"{PLACE} method:*Method duration:long",
    "profiler.Malloc": f"{PLACE} address:long size:long",
    "profiler.Free": f"{PLACE} address:long",
}


def encode(*values):
    """Numbers and strings; bytes stand as they are."""

    def one(value):
        if isinstance(value, str):
            return b"\3" + one(len(value.encode())) + value.encode()
        if isinstance(value, bytes):
            return value
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + one(value >> 7)

    return b"".join(map(one, values))


def record(*values):
    body = encode(*values)
    size = len(body) + 4
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + body


def chunk(types, pools, events):
    """A type's fields are NAME:TYPE, with * before a constant and [ before an array. A pool's ids count from 1."""
    ids, words = {name: number for number, name in enumerate(types, 2)}, {}

    def element(tag, children=(), **attributes):
        texts = [tag, *(str(text) for pair in attributes.items() for text in pair)]
        first, *rest = (words.setdefault(text, len(words)) for text in texts)
        return encode(first, len(attributes), *rest, len(children), *children)

    def field(written):
        name, kind = written.split(":")
        more = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}.get(kind[0], {})
        return element("field", name=name, **{"class": ids[kind.lstrip("*[")]}, **more)

    tree = element(
        "root", [element("class", [*map(field, types[name].split())], name=name, id=ids[name]) for name in ids]
    )
    constants = [
        encode(ids[name], len(entries), *(encode(number, *entry) for number, entry in enumerate(entries, 1)))
        for name, entries in pools.items()
    ]
    body = b"".join(record(ids[name], *(ids.get(each, each) for each in values)) for name, *values in events)
    body += record(1, 0, 0, 0, 1, len(pools), *constants)
    metadata = record(0, 0, 0, 0, len(words), *words, tree)
    sizes = (68 + len(body) + len(metadata), 68, 68 + len(body))
    return b"FLR\0\0\2\0\0" + struct.pack(">7qI", *sizes, 10**18, 10**9, 0, 10**9, 1) + body + metadata


def recording(*events, by_async_profiler=False, **settings):
    """Trace 1 is a.B.run, called by the lambda of that class. Class 3 is a lock."""
    texts = ["a/B", "run", "(I)V", "a/B$$Lambda$1+0x0000f.77", "java/util/concurrent/locks/Lock", "STATE_SLEEPING"]
    pools = {
        "java.lang.String": [["main"]],
        "Text": [[text] for text in texts],
        "Class": [[1], [4], [5]],
        "Method": [[1, 2, 3], [2, 2, 3]],
        "Trace": [[0, 2, 1, 10, 2, 2, 0, 2], [1, 1, 1, 10, 2]],
        "Thread": [[b"\5\2t\xe9", b"\2\1"], [b"\4\2t\x32", b"\0"]],
    }
    told = [("jdk.ActiveSetting", 0, "jdk.ExecutionSample", name, value) for name, value in settings.items()]
    return chunk(TYPES | ({"profiler.Log": ""} if by_async_profiler else {}), pools, [*told, *events])


def seeds():
    cpu = [("jdk.ExecutionSample", 1, 1, 1, 0), ("jdk.ExecutionSample", 2, 2, 2, 6)]
    of_jdk = [
        ("jdk.ObjectAllocationSample", 5, 1, 1, 1, 9000),
        ("jdk.ThreadAllocationStatistics", 1, 1, 8000),
        ("jdk.JavaMonitorEnter", 1, 1, 1, 1, 500),
        ("jdk.ThreadPark", 1, 1, 1, 3, 500),
        ("jdk.MethodTrace", 1, 1, 1, 1, 500),
    ]
    theirs = [
        ("profiler.WallClockSample", 1, 1, 1, 6, 3),
        ("jdk.ObjectAllocationInNewTLAB", 1, 1, 1, 1, 16, 4096),
        ("profiler.LiveObject", 1, 1, 1, 1, 16),
        ("profiler.Malloc", 1, 1, 1, 7, 100),
        ("profiler.Malloc", 1, 1, 2, 8, 100),
        ("profiler.Free", 2, 1, 0, 7),
    ]
    return [
        recording(*cpu, *of_jdk, period="20 ms") + recording(*cpu),
        recording(("jdk.CPUTimeSample", 1, 1, 1, 1000), ("jdk.CPUTimeSamplesLost", 1, 1, 0, 2)),
        recording(*cpu, *theirs, by_async_profiler=True, event="cpu", interval="0", wall="9", nativemem="512"),
        recording(*cpu, by_async_profiler=True, event="a.B.run", interval="3"),
    ]
