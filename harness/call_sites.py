"""Checks stacks against bytecode: the line of each caller must hold a call of the method above it.

That fails on a frame that is missing or invented, and on a wrong line, in any program.
"""

import base64
import itertools
import re
import struct
import subprocess
from collections import defaultdict

from . import places

CONSTANT_BYTES = {
    3: 4,
    4: 4,
    5: 8,
    6: 8,
    7: 2,
    8: 2,
    9: 4,
    10: 4,
    11: 4,
    12: 4,
    15: 3,
    16: 2,
    17: 4,
    18: 4,
    19: 2,
    20: 2,
}
TABLE_SWITCH, LOOKUP_SWITCH, WIDE, INCREMENT, INVOKE_DYNAMIC = 170, 171, 196, 132, 186
OPERAND_BYTES = (
    dict.fromkeys([16, 18, *range(21, 26), *range(54, 59), 169, 188], 1)
    | dict.fromkeys([17, 19, 20, 132, *range(153, 169), *range(178, 185), 187, 189, 192, 193, 198, 199], 2)
    | {197: 3, 185: 4, 186: 4, 200: 4, 201: 4}
)
ANYTHING = "*"
# The JVM itself calls these, from any instruction.
UPCALLS = ("<clinit>", "loadClass", "checkPackageAccess", "findNative", "register", "addClass", "transform")
THROWN_BY_JVM = ("Exception.<init>", "Error.<init>")


class Reader:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, length):
        self.at += length
        return self.data[self.at - length : self.at]

    def number(self, length=2):
        return int.from_bytes(self.take(length), "big")

    def attributes(self, pool):
        return [(pool[self.number()], self.take(self.number(4))) for _ in range(self.number())]


def read_pool(reader):
    count, pool = reader.number(), [None]
    while len(pool) < count:
        tag = reader.number(1)
        pool.append(
            reader.take(reader.number()).decode(errors="replace") if tag == 1 else reader.take(CONSTANT_BYTES[tag])
        )
        if tag in (5, 6):
            pool.append(None)
    return pool


def instruction_bytes(code, at):
    if code[at] == WIDE:
        return 6 if code[at + 1] == INCREMENT else 4
    if code[at] not in (TABLE_SWITCH, LOOKUP_SWITCH):
        return 1 + OPERAND_BYTES.get(code[at], 0)
    table = (at + 4) & ~3
    low, high = struct.unpack_from(">ii", code + bytes(4), table + 4)
    return table - at + (12 + 4 * (high - low + 1) if code[at] == TABLE_SWITCH else 8 + 8 * low)


def called_name(pool, code, at):
    owner, member = struct.unpack(">HH", pool[struct.unpack_from(">H", code, at + 1)[0]])
    if code[at] == INVOKE_DYNAMIC or pool[int.from_bytes(pool[owner], "big")].endswith(("MethodHandle", "VarHandle")):
        return ANYTHING
    return pool[struct.unpack(">HH", pool[member])[0]]


def add_calls(calls, name, pool, attribute):
    reader = Reader(attribute[4:])
    code = reader.take(reader.number(4))
    reader.take(8 * reader.number())
    tables = [table for kind, table in reader.attributes(pool) if kind == "LineNumberTable"]
    starts = dict(pair for table in tables for pair in struct.iter_unpack(">HH", table[2:]))
    at = line = 0
    while at < len(code):
        line = starts.get(at, line)
        called = {called_name(pool, code, at)} if 182 <= code[at] <= INVOKE_DYNAMIC else set()
        calls[name, line] |= called
        calls[name, 0] |= called
        at += instruction_bytes(code, at)


def calls_by_line(class_file):
    """Maps (method, line) to the names that are called there. Line 0 stands for any."""
    reader = Reader(class_file[8:])
    pool, calls = read_pool(reader), defaultdict(set)
    reader.take(6)
    reader.take(2 * reader.number())
    for is_method in (False, True):
        for _ in range(reader.number()):
            flags, name, _ = reader.number(), pool[reader.number()], reader.number()
            if is_method and flags & 0x100:
                calls[name, 0].add(ANYTHING)
            for kind, attribute in reader.attributes(pool):
                if kind == "Code":
                    add_calls(calls, name, pool, attribute)
    return dict(calls)


def java_frames(sample):
    return [
        frame
        for frame in sample.frames
        if frame.file.endswith(".java") or re.search(r"(Lambda|Proxy|Accessor|MH)\.\w+$", frame.name)
    ]


class CallSites:
    def __init__(self, profile, jdk, jars=()):
        classes = sorted({frame.name.rpartition(".")[0] for sample in profile.samples for frame in java_frames(sample)})
        class_path = ":".join(map(str, [places.compiled("java"), *jars]))
        command = [places.java_home(jdk) / "bin/java", "-cp", class_path, "ClassBytes"]
        files = subprocess.check_output(command, input="".join(name + "\n" for name in classes), text=True).splitlines()
        self.classes = {
            name: calls_by_line(base64.b64decode(file)) for name, file in zip(classes, files, strict=True) if file
        }

    def may_call(self, caller, callee):
        owner, _, method = caller.name.rpartition(".")
        called = callee.name.rpartition(".")[2]
        if owner not in self.classes or called in UPCALLS or callee.name.endswith(THROWN_BY_JVM):
            return True
        if callee.name.startswith("java.lang.invoke.MethodHandleNatives.") or owner.endswith("$Holder"):
            return True
        return bool({called, ANYTHING} & self.classes[owner].get((method, caller.line), set()))

    def has_line(self, frame):
        owner, _, method = frame.name.rpartition(".")
        return owner not in self.classes or (method, frame.line) in self.classes[owner]

    def fault(self, sample):
        frames = java_frames(sample)
        for callee, caller in itertools.pairwise(frames):
            if not self.may_call(caller, callee):
                return f"{caller.name}:{caller.line} does not call {callee.name}"
        if frames and not self.has_line(frames[0]):
            return f"{frames[0].name} has no line {frames[0].line}"
        return None
