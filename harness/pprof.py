"""Reads pprof with no help from the product's own .proto files, and checks what pprof's readers check."""

import gzip
from collections import Counter, defaultdict, namedtuple

Frame = namedtuple("Frame", "name file line address library")
Library = namedtuple("Library", "file build_id")
Sample = namedtuple("Sample", "frames values labels")  # frames has the leaf first
MARKS = ("[truncated]", "[unwind failed]", "[dropped]", "[unsampled]", "[other]")


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(data):
    """A message as lists of numbers or bytes, by field number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        assert key & 7 in (0, 2)
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        found[key >> 3].append(value)
    assert at == len(data)
    return found


def packed(pieces):
    numbers = []
    for piece in pieces:
        at = 0
        while at < len(piece):
            number, at = varint(piece, at)
            numbers.append(number)
    return numbers


def one(message, number):
    assert len(message[number]) <= 1
    return message[number][0] if message[number] else 0


def by_id(messages):
    table = [fields(message) for message in messages]
    assert [one(entry, 1) for entry in table] == list(range(1, len(table) + 1)), "Parca needs ids from 1 to n"
    return dict(enumerate(table, 1))


def names(sample):
    return [frame.name for frame in sample.frames]


def signed(number):
    return number - (number >> 63 << 64)


class Profile:
    def __init__(self, body):
        plain = gzip.decompress(body)
        message = fields(plain)
        strings = [text.decode() for text in message[6]]
        assert strings[0] == ""

        def value_type(data):
            return strings[one(fields(data), 1)], strings[one(fields(data), 2)]

        self.size = len(plain)
        self.sample_types = [value_type(data) for data in message[1]]
        self.period_type, self.period = value_type(one(message, 11)), one(message, 12)
        self.time, self.duration = one(message, 9), one(message, 10)
        self.comments = [strings[index] for index in packed(message[13])]
        self.default_type = strings[one(message, 14)]
        mappings, functions, frames = by_id(message[3]), by_id(message[5]), {}
        for number, location in by_id(message[4]).items():
            mapping = mappings[one(location, 2)]
            assert one(mapping, 7), "pprof would look for a binary"
            library = Library(strings[one(mapping, 5)], strings[one(mapping, 6)])
            line = fields(one(location, 4))
            function = functions[one(line, 1)]
            frames[number] = Frame(
                strings[one(function, 2)], strings[one(function, 4)], one(line, 2), one(location, 3), library
            )
        self.samples = []
        for sample in map(fields, message[2]):
            labels = {strings[one(label, 1)]: strings[one(label, 2)] for label in map(fields, sample[3])}
            values = dict(zip((name for name, _ in self.sample_types), map(signed, packed(sample[2])), strict=True))
            self.samples.append(Sample([frames[number] for number in packed(sample[1])], values, labels))

    def under(self, *wanted, thread=None):
        """The samples that have all those frames."""
        return [
            sample
            for sample in self.samples
            if set(wanted) <= set(names(sample)) and thread in (None, sample.labels.get("thread.name"))
        ]

    def total(self, *wanted, value=None, thread=None):
        return sum(sample.values[value or self.default_type] for sample in self.under(*wanted, thread=thread))

    def stacks(self, value):
        """Each stack's names and lines, with its value."""
        totals = Counter()
        for sample in self.samples:
            totals[tuple((frame.name, frame.line) for frame in sample.frames)] += sample.values[value]
        return +totals
