"""Decodes OTLP with the official bindings, and checks each MUST, and the subset that all known backends accept."""

from collections import Counter
from dataclasses import dataclass

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceRequest

PERIOD_TYPES = {
    ("samples", "count"): ("cpu", "nanoseconds"),
    ("wall", "nanoseconds"): ("wall", "nanoseconds"),
    ("alloc_objects", "count"): ("space", "bytes"),
    ("alloc_space", "bytes"): ("space", "bytes"),
    ("inuse_objects", "count"): ("space", "bytes"),
    ("inuse_space", "bytes"): ("space", "bytes"),
    ("contentions", "count"): ("contentions", "count"),
    ("delay", "nanoseconds"): ("contentions", "count"),
}
PPROF_OF = {
    "samples": "profile",
    "wall": "wall",
    "alloc_objects": "allocs",
    "alloc_space": "allocs",
    "contentions": "lock",
    "delay": "lock",
}
TABLES = ["mapping", "location", "function", "link", "string", "attribute", "stack"]


@dataclass
class Pushed:
    resource: dict
    type: str
    id: bytes
    start: int
    duration: int
    period: int
    stacks: Counter  # as Profile.stacks gives them
    attributes: list  # of each sample
    frame_types: dict
    files: set  # of each function: its name, its file, and its build id or ""
    sample_links: list  # of each sample: the ids of its trace and span, or None
    links: Counter  # the values by those ids


def parse(kind, body):
    message = kind.FromString(body)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "a field is not where the official bindings have it"
    return message


def inline(value, key=None):
    forms = ["bool_value"] if key == "jvm.thread.daemon" else ["string_value", "int_value"]
    assert value.WhichOneof("value") in forms, "Pyroscope and Parca resolve no other form"
    return getattr(value, value.WhichOneof("value"))


def key_values(attributes):
    assert all(attribute.key and not attribute.key_strindex for attribute in attributes)
    found = {attribute.key: inline(attribute.value, attribute.key) for attribute in attributes}
    assert len(found) == len(attributes), "keys must be unique"
    return found


class Dictionary:
    def __init__(self, message):
        self.tables = {name: getattr(message, f"{name}_table") for name in TABLES}
        self.used = {name: {0} for name in TABLES}

    def check_tables(self):
        for name, table in self.tables.items():
            assert len(self.used[name]) == len(table), f"the {name} table has unreferenced entries"
            entries = [entry.encode() if name == "string" else entry.SerializeToString() for entry in table]
            zero = self.zero_link() if name == "link" else b""
            assert entries[0] == zero, f"the {name} table must start with its zero value"
            assert len(set(entries)) == len(entries), f"the {name} table has duplicates"

    def zero_link(self):
        """The specification prefers ids of zeros. Parca refuses those, so they come only where there are links."""
        links = self.tables["link"]
        return type(links[0])(trace_id=bytes(16), span_id=bytes(8)).SerializeToString() if len(links) > 1 else b""

    def link(self, index):
        link = self.entry("link", index)
        assert index == 0 or (len(link.trace_id), len(link.span_id), any(link.trace_id), any(link.span_id)) == (
            16,
            8,
            1,
            1,
        )
        return (link.trace_id.hex(), link.span_id.hex()) if index else None

    def entry(self, table, index):
        assert 0 <= index < len(self.tables[table])
        self.used[table].add(index)
        return self.tables[table][index]

    def attributes(self, indices):
        entries = [self.entry("attribute", index) for index in indices]
        found = {self.entry("string", entry.key_strindex): inline(entry.value) for entry in entries}
        assert len(found) == len(indices)
        assert "" not in found
        return found

    def value_type(self, message):
        return self.entry("string", message.type_strindex), self.entry("string", message.unit_strindex)

    def build_id(self, index, file):
        if index == 0:
            return ""
        mapping = self.entry("mapping", index)
        assert self.entry("string", mapping.filename_strindex) == file
        return self.attributes(mapping.attribute_indices)["process.executable.build_id.gnu"]

    def frame(self, index, pushed):
        location = self.entry("location", index)
        (line,) = location.lines
        function = self.entry("function", line.function_index)
        file = self.entry("string", function.filename_strindex)
        name = self.entry("string", function.name_strindex)
        pushed.files.add((name, file, self.build_id(location.mapping_index, file)))
        pushed.frame_types[name] = self.attributes(location.attribute_indices)["profile.frame.type"]
        assert name
        assert pushed.frame_types[name] in ("jvm", "native", "kernel")
        return name, line.line


def read_profile(dictionary, resource, profile):
    sample_type = dictionary.value_type(profile.sample_type)
    period_type = dictionary.value_type(profile.period_type)
    if period_type[0] in ("offheap", "nativemem", "nativelock", "holders"):  # they have the sample types of others
        sample_type = (f"{period_type[0]} {sample_type[0]}", sample_type[1])
    elif sample_type[0] == "exceptions":
        assert period_type == sample_type
    else:
        assert period_type == PERIOD_TYPES[sample_type]
    assert profile.period > 0
    assert profile.samples
    assert len(profile.profile_id) == 16
    assert any(profile.profile_id)
    assert not profile.original_payload
    assert not profile.original_payload_format
    pushed = Pushed(
        resource,
        sample_type[0],
        profile.profile_id,
        profile.time_unix_nano,
        profile.duration_nano,
        profile.period,
        Counter(),
        [],
        {},
        set(),
        [],
        Counter(),
    )
    for sample in profile.samples:
        (value,) = sample.values
        assert value > 0
        assert not sample.timestamps_unix_nano
        pushed.sample_links.append(link := dictionary.link(sample.link_index))
        pushed.links.update({link: value} if link else {})
        locations = dictionary.entry("stack", sample.stack_index).location_indices
        assert locations
        pushed.stacks[tuple(dictionary.frame(index, pushed) for index in locations)] += value
        pushed.attributes.append(dictionary.attributes(sample.attribute_indices))
    identities = {(each.stack_index, each.link_index, frozenset(each.attribute_indices)) for each in profile.samples}
    assert len(identities) == len(profile.samples), "equal samples should be merged"
    return pushed


def profiles_of(body):
    request = parse(ExportProfilesServiceRequest, body)
    dictionary, found = Dictionary(request.dictionary), []
    for resource in request.resource_profiles:
        attributes = key_values(resource.resource.attributes)
        for scope in resource.scope_profiles:
            assert scope.scope.name == "sidelight"
            found += [read_profile(dictionary, attributes, profile) for profile in scope.profiles]
    dictionary.check_tables()
    return found


def relayed_profiles_of(body):
    """A Collector may write attributes and tables in any legal way, so only the profiles are checked."""
    request = parse(ExportProfilesServiceRequest, body)
    dictionary = Dictionary(request.dictionary)
    scopes = [scope for resource in request.resource_profiles for scope in resource.scope_profiles]
    return [read_profile(dictionary, {}, profile) for scope in scopes for profile in scope.profiles]


def prometheus_name(metric):
    """By Prometheus's default translation."""
    words = metric.name.replace(".", "_").split("_")
    unit = {"s": "seconds", "By": "bytes"}.get(metric.unit)
    assert unit or metric.unit in ("", "1") or metric.unit.startswith("{")
    words += [unit] if unit and unit not in words else []
    words += ["total"] if metric.sum.is_monotonic else []
    words += ["ratio"] if metric.unit == "1" and metric.HasField("gauge") else []
    return "_".join(words)


def as_label(value):
    return str(value).lower() if isinstance(value, bool) else value


def series_of(body):
    """Each point as (resource, Prometheus name, labels, value)."""
    found = []
    for resource in parse(ExportMetricsServiceRequest, body).resource_metrics:
        attributes = key_values(resource.resource.attributes)
        for metric in [metric for scope in resource.scope_metrics for metric in scope.metrics]:
            data, name = getattr(metric, metric.WhichOneof("data")), prometheus_name(metric)
            assert metric.HasField("gauge") or data.aggregation_temporality == 2
            for point in data.data_points:
                assert 0 < point.start_time_unix_nano <= point.time_unix_nano
                labels = {key.replace(".", "_"): as_label(value) for key, value in key_values(point.attributes).items()}
                if metric.HasField("histogram"):
                    assert len(point.bucket_counts) == len(point.explicit_bounds) + 1
                    assert sum(point.bucket_counts) == point.count
                    assert point.HasField("sum")
                    found += [
                        (attributes, f"{name}_count", labels, point.count),
                        (attributes, f"{name}_sum", labels, point.sum),
                    ]
                else:
                    assert point.WhichOneof("value")
                    found.append((attributes, name, labels, point.as_double))
    return found


def check_against_pprof(sidecar, pushed, windows):
    """The pushes of those windows must have the stacks and values that the sidecar serves for them."""
    start, end = windows[0]["start"], windows[-1]["end"]
    inside = [profile for profile in pushed if round(start * 1000) <= profile.start // 10**6 < round(end * 1000)]
    for sample_type, name in PPROF_OF.items():
        served = sidecar.profile(name, from_=f"{start:.3f}", to=f"{end:.3f}").stacks(sample_type)
        assert served, f"the workload gave no {sample_type}"
        assert sum((profile.stacks for profile in inside if profile.type == sample_type), Counter()) == served
