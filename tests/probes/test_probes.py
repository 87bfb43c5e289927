"""Method probes, on real JVMs."""

import collections
import json
import signal
import subprocess
import time

import pytest

from harness import places
from harness.processes import TIMEOUT, Lab, clean_environment, eventually

pytestmark = pytest.mark.alone

ROUTE = "/api/v1/probes"
COLLECTIONS = "/api/v1/collections"
WARNING = "discard nearly all compiled code"
PAUSE = "Probed$Work.pause"
UNGOVERNED = ("--probes-budget", "off")


class Rig:
    """A JVM and its sidecar."""

    def __init__(self, lab, *settings, jdk=17, flags=(), main="Probed"):
        self.lab = lab
        self.jvm = lab.jvm(*flags, jdk=jdk, main=main)
        self.sidecar = lab.attach(self.jvm, *settings)

    def ask(self, command):
        return self.jvm.ask(command)["value"]

    def add(self, methods, name="test", **parameters):
        return json.loads(self.sidecar.ok(ROUTE, method="POST", methods=methods, name=name, **parameters).body)

    def remove(self, name=None):
        self.sidecar.ok(f"{ROUTE}/{name}" if name else ROUTE, method="DELETE")

    def read(self, name="test", **parameters):
        return json.loads(self.sidecar.ok(f"{ROUTE}/{name}", **parameters).body)

    def rows(self, name="test"):
        return {row["method"]: row for row in self.read(name)["methods"]}

    def counts(self, name="test"):
        return {method: (row["calls"], row["exceptions"]) for method, row in self.rows(name).items()}

    def listed(self, route=ROUTE):
        return json.loads(self.sidecar.ok(route).body)

    def command(self, *words, work):
        """Runs a command against the sidecar, does the work once its probes are in, and returns its output."""
        path = self.lab.directory / "output"
        process = self.lab.start([places.SIDELIGHT, *words, "-f", path, self.sidecar.url])
        eventually(lambda: not process.alive or "probing" in process.log or self.listed(COLLECTIONS), "the probes")
        self.sidecar.catch_up()
        self.ask(work)
        assert process.stop(signal.SIGINT) == 0, process.log
        assert self.listed() == []
        return path.read_text()


def shared_rig(directory, jdk):
    with Lab(directory) as lab:
        # The JVM does not verify its own classes unless it is told to.
        rig = Rig(lab, *UNGOVERNED, jdk=jdk, flags=["-Xverify:all", "-Xcheck:jni"])
        rig.jdk = jdk
        yield rig


@pytest.fixture(scope="module", params=places.JDKS, ids=lambda version: f"jdk{version}")
def rig_of_each_jdk(request, tmp_path_factory):
    yield from shared_rig(tmp_path_factory.mktemp("each"), request.param)


@pytest.fixture(scope="module")
def rig_of_one_jdk(tmp_path_factory):
    yield from shared_rig(tmp_path_factory.mktemp("one"), 17)


def lend(rig):
    yield rig
    rig.remove()
    assert rig.ask("changed") == 0
    assert "WARNING" not in rig.jvm.noise
    assert "Exception" not in rig.jvm.log


@pytest.fixture
def each(rig_of_each_jdk):
    yield from lend(rig_of_each_jdk)


@pytest.fixture
def one(rig_of_one_jdk):
    yield from lend(rig_of_one_jdk)


def sidelight(*words):
    command = [places.SIDELIGHT, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=TIMEOUT)


def test_trace_agrees_with_the_jvm(lab, jdk):
    jvm = lab.jvm(jdk=jdk)
    # The first round links the code around the call, which Truth would count as the call's time.
    jvm.ask("calls 5")
    path = lab.directory / "calls.json"
    trace = lab.start([places.SIDELIGHT, "trace", "-o", "json", "-f", path, "Truth.tick", jvm.pid])
    eventually(lambda: "probing 1 method" in trace.log or not trace.alive, "the probe")
    truth = jvm.ask("calls 50")
    assert trace.stop(signal.SIGINT) == 0, trace.log
    (row,) = json.loads(path.read_text())
    assert (row["method"], row["calls"], row["exceptions"]) == ("Truth.tick", 50, 10)
    assert row["total_seconds"] == row["self_seconds"] == pytest.approx(truth["tickNanos"] / 1e9, rel=0.02)
    assert 0.02 <= row["mean_seconds"] <= row["max_seconds"] < row["total_seconds"]
    assert sum(bucket["calls"] for bucket in row["histogram"]) == 50
    assert all(bucket["below_seconds"] > 0.02 for bucket in row["histogram"])
    assert trace.log.count(WARNING) == (jdk < 25)
    eventually(jvm.is_dormant, "the agent to rest")


def test_every_form_of_method_is_counted_and_keeps_its_results(each):
    expected = each.ask("forms 7")
    added = each.add("Probed$Forms.*")
    assert "Probed$Forms.outside cannot be probed: it is native" in added["notes"]
    assert each.ask("forms 7") == expected
    assert {method.removeprefix("Probed$Forms."): counts for method, counts in each.counts().items()} == {
        "<init>()": (7, 0),
        "<init>(int)": (21, 14),
        "add(int)": (14, 0),
        "add(long, double)": (7, 0),
        "add(java.lang.String[])": (7, 0),
        "fibonacci": (7 * 177, 0),
        "locked": (7, 0),
        "compareTo": (7, 0),
        "fail": (7, 7),
        "passOn": (7, 7),
        "recover": (7, 0),
    }


def assert_nesting(rows, rounds):
    outer, inner = rows["Probed$Work.outer"], rows["Probed$Work.inner"]
    assert (outer["calls"], inner["calls"]) == (rounds, 2 * rounds)
    assert inner["self_seconds"] == inner["total_seconds"] >= 0.01 * rounds
    assert outer["self_seconds"] == pytest.approx(outer["total_seconds"] - inner["total_seconds"], abs=1e-8)
    assert outer["self_seconds"] >= 0.01 * rounds


def test_self_time_leaves_out_probed_callees(each):
    each.add("Probed$Work.outer,Probed$Work.inner")
    between = each.ask("nest 4")
    assert_nesting(each.rows(), 4)
    assert each.rows()["Probed$Work.inner"]["total_seconds"] <= between / 1e9


@pytest.mark.parametrize("version", [21, 25])
def test_virtual_threads_keep_their_own_time(lab, version):
    rig = Rig(lab, *UNGOVERNED, jdk=version)
    rig.add("Probed$Work.outer,Probed$Work.inner", flow="true")
    rig.ask("virtual 200")
    assert_nesting(rig.rows(), 200)
    calls = [event for event in rig.read(format="timeline")["traceEvents"] if event["ph"] == "X"]
    assert list(collections.Counter(call["tid"] for call in calls).values()) == [3] * 200


def test_threads_lose_no_call(each):
    each.add("Probed$Work.tiny")
    each.ask("crowd 100000")
    assert each.counts() == {"Probed$Work.tiny": (400000, 0)}


def test_a_class_that_is_loaded_later_is_probed(each):
    added = each.add("Probed$Late.*", wait="true")
    assert added["methods"] == []
    assert any("matches no method yet" in note for note in added["notes"])
    eventually(lambda: each.ask("late 4") == 8 and each.counts().get("Probed$Late.twice", (0,))[0], "a count")
    before = each.counts()["Probed$Late.twice"][0]
    assert each.ask("late 21") == 42
    assert each.counts()["Probed$Late.twice"] == (before + 1, 0)


def test_the_classes_of_all_loaders_share_a_probe(each):
    def calls_in_a_round():
        before = each.counts()["Probed$Plugin.run"][0]
        each.ask("plugins")
        return each.counts()["Probed$Plugin.run"][0] - before

    each.ask("load")
    each.ask("load")
    each.add("Probed$Plugin.run")
    assert calls_in_a_round() == 2
    each.ask("load")
    eventually(lambda: calls_in_a_round() == 3, "the third loader's class")


def test_classes_of_named_modules(each):
    expected = each.ask("modules 9")
    each.add("java.sql.Time.toString,java.util.Base64$Encoder.encodeToString")
    assert each.ask("modules 9") == expected
    assert each.counts() == {"java.sql.Time.toString": (9, 0), "java.util.Base64$Encoder.encodeToString": (9, 0)}


def test_a_running_call_counts_only_under_the_probe_that_saw_it_begin(each):
    each.ask("hold")
    each.add("Probed$Work.held")
    each.ask("hold")
    each.remove()
    each.add("Probed$Work.held,Probed$Work.inner")
    each.ask("hold")
    each.ask("join")
    assert each.counts() == {"Probed$Work.held": (1, 0), "Probed$Work.inner": (0, 0)}


def test_probes_come_and_go_under_load(each):
    each.ask("churn 2")
    for _ in range(3):
        each.add("Probed$Forms.*,java.util.HashMap.*,java.lang.String.*", flow="true", threshold="50us")
        eventually(lambda: each.counts()["java.util.HashMap.merge"][0], "calls")
        each.remove()
    assert each.ask("join") == 0


def test_a_stack_overflow_stays_one(each):
    each.add("Probed$Work.descend")
    assert each.ask("overflow") == -1
    calls, exceptions = each.counts()["Probed$Work.descend"]
    # The stack can also run out inside the probe, between its two counts.
    assert calls >= exceptions > 1000


def test_losing_the_sidecar_restores_the_code_and_the_next_starts_afresh(lab, jdk):
    rig = Rig(lab, jdk=jdk, flags=["-XX:+EnableDynamicAgentLoading"] if jdk >= 21 else [])
    rig.add(f"{PAUSE},Probed$Work.held", flow="true")
    assert rig.ask("changed") == 1
    rig.ask("hold")
    rig.sidecar.stop(signal.SIGKILL)
    eventually(lambda: rig.ask("changed") == 0 and rig.jvm.is_dormant(), "the original code")
    rig.sidecar = lab.attach(rig.jvm)
    rig.add(f"{PAUSE},Probed$Work.held", flow="true")
    rig.ask("join")
    assert rig.ask("changed") == 1
    assert rig.counts() == {PAUSE: (1, 0), "Probed$Work.held": (0, 0)}
    assert rig.read(format="timeline")["otherData"]["shown"] == 1
    assert rig.jvm.log + rig.jvm.noise == ""


def test_probes_outlast_a_pause_and_end_with_a_detach(lab):
    rig = Rig(lab)
    rig.add(PAUSE)
    rig.sidecar.control(rig.jvm.pid, "pause")
    rig.sidecar.target(rig.jvm.pid, "paused")
    assert rig.sidecar.get(ROUTE, "POST", methods="Probed$Work.inner").status == 409
    assert rig.ask("changed") == 1
    assert rig.counts() == {PAUSE: (1, 0)}
    rig.sidecar.control(rig.jvm.pid, "detach")
    eventually(lambda: rig.ask("changed") == 0, "the original code")


def test_sets_share_a_probe_and_count_apart(one):
    one.add(PAUSE, name="first")
    one.ask("changed")
    one.add("Probed$Work.p*", name="second")
    one.ask("changed")
    assert one.sidecar.get(ROUTE, "POST", methods=PAUSE, name="first").status == 409
    assert [(row["name"], row["calls"]) for row in one.listed()] == [("first", 2), ("second", 1)]
    one.remove("first")
    assert one.ask("changed") == 1
    assert one.counts("second") == {PAUSE: (2, 0)}
    assert one.sidecar.get(f"{ROUTE}/first").status == one.sidecar.get(f"{ROUTE}/first", "DELETE").status == 404


def test_a_set_ends_by_itself_and_keeps_its_counts(one):
    one.add(PAUSE, seconds=1)
    eventually(lambda: one.ask("changed") == 0, "the end")
    ended = one.read()
    assert ended["state"] == "stopped"
    assert ended["methods"][0]["calls"] > 0
    one.ask("changed")
    assert one.read() == ended


def test_exclusions(one):
    one.add("Probed$Work.*er,Probed$Work.*e*,!*.<init>", exclude="*.between,Probed$Work.*d")
    assert set(one.rows()) == {"Probed$Work.outer", "Probed$Work.inner", PAUSE}


@pytest.mark.parametrize(
    ("pattern", "status", "message"),
    [
        ("Probed$Work.nothing", 404, "matches no method of a loaded class"),
        ("no.such.Class.*", 404, "matches no method of a loaded class"),
        ("*.*", 400, "more than"),
        ("java.util.*", 400, "more than"),
        ("Probed$Forms.outside", 400, "it is native"),
        ("java.lang.Runnable.run", 400, "it is abstract"),
        ("java.lang.ThreadLocal.get", 400, "depend on it"),
        ("pause", 400, "names no class and method"),
        ("Probed$Work.pause(int)", 400, "no parameters"),
    ],
)
def test_a_bad_pattern_gets_a_message_and_changes_nothing(one, pattern, status, message):
    one.add("Probed$Work.inner", name="earlier")
    response = one.sidecar.get(ROUTE, "POST", methods=f"{PAUSE},{pattern}")
    assert (response.status, message in response.text) == (status, True), response.text
    assert one.ask("changed") == 0
    one.ask("nest 1")
    assert [(row["method"], row["calls"]) for row in one.listed()] == [("Probed$Work.inner", 2)]


def test_a_method_that_the_compilers_replace_is_refused(each):
    for method in ("java.lang.Math.sqrt", "java.lang.StringBuilder.toString"):
        response = each.sidecar.get(ROUTE, "POST", methods=method)
        assert (response.status, "calls would be missed" in response.text) == (400, True), response.text


def test_a_wildcard_for_the_class_finds_a_method_among_all(each):
    added = each.add("*.fibonacci")
    assert len([note for note in added["notes"] if WARNING not in note]) == 1
    each.ask("forms 1")
    assert each.counts() == {"Probed$Forms.fibonacci": (177, 0)}


def test_a_message_is_about_its_own_pattern(one):
    response = one.sidecar.get(ROUTE, "POST", methods="Probed$Forms.*,Probed$Work.nothing")
    assert (response.status, "native" in response.text) == (404, False), response.text


def test_trace_fails_with_a_message(one):
    for words, status, message in [
        (["Probed.nothing"], 1, "matches no method"),
        (["nothing"], 2, "names no class"),
        (["-o", "svg", PAUSE], 2, "timeline"),
        ([], 2, "usage"),
    ]:
        result = sidelight("trace", *words, one.sidecar.url)
        assert (result.returncode, result.stdout, message in result.stderr) == (status, "", True), result.stderr


def test_trace_prints_a_table(one):
    lines = one.command("trace", "-X", "*.between", "Probed$Work.*", work="nest 3").splitlines()
    assert lines[0].split() == ["calls", "exceptions", "total", "self", "mean", "max", "method"]
    calls = {line.split()[-1]: line.split()[:2] for line in lines[1 : lines.index("")]}
    assert (calls["Probed$Work.outer"], calls["Probed$Work.inner"]) == (["3", "0"], ["6", "0"])
    assert "Probed$Work.between" not in calls


def test_trace_writes_a_timeline(one):
    events = json.loads(one.command("trace", "-o", "timeline", "Probed$Work.*", work="nest 2"))["traceEvents"]
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["main"]
    calls = [event for event in events if event["ph"] == "X"]
    assert [call["name"].split(".")[1] for call in calls] == ["outer", "between", "inner", "inner"] * 2
    outer, between, first, second = calls[:4]
    assert 0 <= outer["ts"] <= between["ts"] - 10000
    assert between["ts"] <= first["ts"] <= second["ts"] - first["dur"] <= second["ts"] - 5000
    assert second["ts"] + second["dur"] <= outer["ts"] + outer["dur"]


def test_trace_draws_a_sequence(one):
    patterns = ["Probed.forms", "Probed$Forms.recover", "Probed$Forms.fail"]
    lines = [line.strip() for line in one.command("trace", "-o", "sequence", *patterns, work="forms 1").splitlines()]
    assert lines[0] == "sequenceDiagram"
    names = {line.split()[3]: line.split()[1] for line in lines if line.startswith(("actor", "participant"))}
    main, probed, forms = names["main"], names["Probed"], names["Probed#36;Forms"]
    assert lines[-6:-3] == [f"{main}->>+{probed}: forms", f"{probed}->>+{forms}: recover", f"{forms}->>+{forms}: fail"]
    returns = [line.partition(":")[0] for line in lines[-3:]]
    assert returns == [f"{forms}--x-{forms}", f"{forms}-->>-{probed}", f"{probed}-->>-{main}"]


def callers(collapsed):
    counts = collections.Counter()
    for line in collapsed.splitlines():
        stack, _, count = line.rpartition(" ")
        *_, caller, leaf = stack.split(";")
        assert (leaf, stack.startswith("Probed.main;")) == (PAUSE, True), line
        counts[caller] += int(count)
    return counts


def test_a_method_as_the_event_gives_its_callers(each):
    collapsed = each.command("collect", "-e", PAUSE, "-o", "collapsed", work="mixed 2")
    assert callers(collapsed) == {"Probed.quickCaller": 2, "Probed.slowCaller": 2}


def test_a_threshold_leaves_out_the_quick_calls(one):
    collapsed = one.command("collect", "-e", PAUSE, "--threshold", "140ms", "-o", "collapsed", work="mixed 3")
    assert callers(collapsed) == {"Probed.slowCaller": 3}


def test_the_stacks_of_a_busy_method_are_a_sample_that_stands_for_all(one):
    one.sidecar.ok(f"{COLLECTIONS}/busy/start", method="POST", events="Probed$Work.tiny")
    one.sidecar.catch_up()
    for _ in range(100):
        one.ask("hot 10000")
        time.sleep(0.01)
    one.sidecar.ok(f"{COLLECTIONS}/busy/stop", method="POST")
    collapsed = one.sidecar.ok("/debug/pprof/calls", collection="busy", format="collapsed").text
    one.sidecar.ok(f"{COLLECTIONS}/busy", method="DELETE")
    assert sum(int(line.split()[-1]) for line in collapsed.splitlines()) == pytest.approx(1e6, rel=0.2), collapsed


def test_stacks_and_timelines_need_no_sidecar(lab):
    jvm = lab.jvm()
    path = lab.directory / "timeline"
    trace = lab.start([places.SIDELIGHT, "trace", "-o", "timeline", "-f", path, "Truth.tick", jvm.pid])
    eventually(lambda: "probing" in trace.log or not trace.alive, "the probe")
    jvm.ask("calls 5")
    assert trace.stop(signal.SIGINT) == 0, trace.log
    calls = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    assert ["args" in call for call in calls] == [False] * 4 + [True]
    jvm.tell("calls 5000")
    result = sidelight("-e", "Truth.tick", "-d", 1, "-o", "collapsed", jvm.pid)
    assert result.stdout.rpartition(" ")[0] == "Truth.main;Truth.run;Truth.calls;Truth.tick", result.stderr


def test_a_class_that_another_agent_redefines_is_probed_again_with_a_note(lab):
    rig = Rig(lab, flags=[f"-javaagent:{lab.unique_jar()}"])
    rig.add(PAUSE)
    rig.ask("redefine")
    eventually(lambda: rig.ask("changed") == 1, "the probe to return")
    assert rig.counts() == {PAUSE: (1, 0)}
    assert "another agent has changed Probed$Work, so some calls may be missing" in rig.read()["notes"]


def test_a_class_that_another_agent_changes_every_time_is_given_up(lab):
    rig = Rig(lab, flags=[f"-javaagent:{lab.unique_jar()}"])
    rig.ask("meddle")
    rig.add(PAUSE)
    eventually(lambda: rig.rows()[PAUSE]["removed"] == "another agent keeps changing its class", "the removal")
    # Another order waits until the work on the first is done.
    rig.add("Probed$Forms.add", name="other")
    transformations = rig.ask("transformations")
    assert transformations == 6 * 2 + 1  # six fetches and changes, and a last fetch
    time.sleep(1)
    assert rig.ask("transformations") == transformations
    assert rig.ask("changed") == 0


def test_a_pause_takes_the_probes_of_the_collection_that_it_ends(lab):
    rig = Rig(lab)
    rig.sidecar.ok(f"{COLLECTIONS}/mine/start", method="POST", events=PAUSE)
    assert rig.ask("changed") == 1
    rig.sidecar.control(rig.jvm.pid, "pause")
    eventually(lambda: rig.ask("changed") == 0 and rig.listed() == [], "the original code")


def test_many_refusals_do_not_hide_the_warning(lab):
    notes = Rig(lab).add("java.util.Map.*,java.util.List.*,java.util.Set.*,java.util.Collection.*")["notes"]
    assert len(notes) == 52
    assert notes[-2] == "further methods or classes cannot be probed"
    assert WARNING in notes[-1]


def test_the_setting_probes_a_jvm_and_feeds_the_metrics(lab):
    rig = Rig(lab, "--probes-methods", "Truth.tic*,Truth.calls,!Truth.calls", main="Truth")
    eventually(lambda: "probed for" in rig.sidecar.log, "the probe")
    assert rig.sidecar.metric("probe_duration_seconds_count", method="Truth.tick", pid=str(rig.jvm.pid)) == 0
    rig.jvm.ask("calls 10")
    assert rig.counts("settings") == {"Truth.tick": (10, 2)}
    row = rig.rows("settings")["Truth.tick"]
    assert rig.sidecar.metric("probe_duration_seconds_count") == 10
    assert rig.sidecar.metric("probe_exceptions_total") == 2
    assert rig.sidecar.metric("probe_duration_seconds_sum") == pytest.approx(row["total_seconds"])
    assert rig.sidecar.metric("probe_self_seconds_total") == pytest.approx(row["self_seconds"])
    assert rig.sidecar.metric("probe_longest_seconds") == pytest.approx(row["max_seconds"])
    for name, labels, value in rig.sidecar.series():
        if name == "sidelight_probe_duration_seconds_bucket":
            below = [each for each in row["histogram"] if each["below_seconds"] <= float(labels["le"]) * 1.001]
            assert value == sum(each["calls"] for each in below)


def test_the_governor_removes_the_probe_that_breaks_the_budget(lab):
    rig = Rig(lab, "--probes-budget", "1%")
    rig.add(f"Probed$Work.tiny,{PAUSE}")
    eventually(lambda: rig.ask("hot 500000") and rig.rows()["Probed$Work.tiny"]["removed"], "the governor")
    why = rig.rows()["Probed$Work.tiny"]["removed"]
    assert "Probed$Work.tiny" in why
    assert "probes.budget" in why
    assert why in rig.read()["notes"]
    eventually(lambda: why in rig.sidecar.log, "the log")
    eventually(lambda: "Probed$Work.tiny" not in rig.sidecar.ok("/metrics").text, "the probe to go")
    before = rig.counts()["Probed$Work.tiny"]
    rig.ask("hot 1000")
    assert rig.ask("changed") == 1
    assert rig.counts() == {"Probed$Work.tiny": before, PAUSE: (1, 0)}


@pytest.mark.parametrize(("option", "warns"), [("", True), ("=probes", False)])
def test_the_load_option_spares_the_compiled_code(lab, option, warns):
    rig = Rig(lab, flags=[lab.agentpath() + option, "-Xlog:redefine+class+nmethod=debug"])
    assert rig.sidecar.get(ROUTE, "POST", methods="Probed.nothing").status == 404
    assert WARNING not in rig.sidecar.log
    assert any(WARNING in note for note in rig.add(PAUSE)["notes"]) == warns
    assert rig.add("Probed$Work.inner", name="second")["notes"] == []
    assert rig.ask("changed") == 1
    assert rig.sidecar.log.count(WARNING) == warns
    assert ("Marked all nmethods for deopt" in rig.jvm.noise) == warns, rig.jvm.noise
