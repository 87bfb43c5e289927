"""Settings through the command line. tests/unit/settings_test.c checks the values that they come to."""

import re
import subprocess

import pytest

from harness import places
from harness.processes import clean_environment


def sidelight(*arguments, env=None):
    return subprocess.run(
        [places.SIDELIGHT, *map(str, arguments)],
        env=clean_environment(env),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("window: 10s\nwindwo: 5s\n", 2, 'did you mean "window"'),
        ("otlp:\n  endpiont: http://a\n", 2, 'did you mean "otlp.endpoint"'),
        ("\r\nschedule: rotat\r\n", 2, 'did you mean "rotate"'),
        ("events: [cpu, aloc]", 1, 'did you mean "alloc"'),
        ("window: 10\n", 1, "a number and a unit"),
        ("window: 500ms\n", 1, "from 1s to 1h"),
        ("frame-buffer: 4,5MiB\n", 1, "not a size"),
        ("window: 5s\nWindow: 6s\n", 2, "already set on line 1"),
        ("cpu.interval: 5ms\ncpu:\n  interval: 6ms\n", 3, "already set on line 1"),
        ("cpu:\n\tinterval: 5ms\n", 2, "tabs"),
        ("window:\u00a05s\nrest: 1s\n", 2, "no-break space"),
        ("window: [1s]\n", 1, "one value"),
        ("listen: 6060\n", 1, "HOST:PORT"),
        ("match: '('\n", 1, "regular expression"),
        ("pid:\n", 1, "no process id"),
        ("otlp.endpoint: collector:4318\n", 1, "http://"),
        ("- window\n", 1, "key: value"),
        ("otlp: &a\n  profiles: *a\n", 2, "unknown setting"),
        ("window: 5s\nservice.name: caf\udce9\n", 2, "UTF-8"),
        ("http.token-file: /no/such/file\n", 1, "No such file"),
    ],
)
def test_wrong_file_is_refused_with_its_line(tmp_path, text, line, words):
    path = tmp_path / "settings.yaml"
    path.write_bytes(text.encode(errors="surrogateescape"))
    result = sidelight("serve", "--check", "--config", path)
    assert result.returncode == 2
    assert f"{path}:{line}: " in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    ("arguments", "env", "words"),
    [
        (["--otlp-endpont", "x"], {}, "did you mean --otlp-endpoint"),
        (["--window"], {}, "--window needs a value"),
        (["--window", "--pid=1"], {}, "--window needs a value"),
        (["--windo", "5s"], {}, "unknown flag --windo; did you mean --window?"),
        (["--otlp-header=a=hunter2"], {}, "did you mean --otlp-headers"),
        (["--window=5s", "-hunter2"], {}, "after window"),
        (["--pid", ""], {}, "--pid: no process id"),
        (["1234"], {}, "--pid 42"),
        (["--config", "/no/such.yaml"], {}, "No such file"),
        (["--window=5s"], {"SIDELIGHT_WINDOW": "soon"}, "SIDELIGHT_WINDOW: "),
        ([], {"OTEL_EXPORTER_OTLP_CERTIFICATE": "/no/such.pem"}, "OTEL_EXPORTER_OTLP_CERTIFICATE: "),
        (["--otlp-headers", "a=Bearer", "hunter2"], {}, "after otlp.headers"),
        (["--otlp-endpoint http://user:hunter2@host"], {}, "two arguments"),
        (["--window", "1h", "--pyroscope-url", "http://127.0.0.1:1"], {}, "30m or less"),
        (["--http-control", "token"], {}, "http.token-file"),
        (["--otlp-headers", "Bearer hunter2"], {}, "entry 1"),
        (["--otlp-headers", "a=hunter2%0D%0Ab:c"], {}, "one line"),
        (["--otlp-endpoint", "ftp://user:hunter2@host"], {}, "not a URL"),
    ],
)
def test_wrong_flag_or_variable_is_refused_with_its_place(arguments, env, words):
    result = sidelight("serve", "--check", *arguments, env=env)
    assert result.returncode == 2
    assert words in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("EXPORTER_OTLP_METRICS_COMPRESSION", "zstd"),
        ("EXPORTER_OTLP_TIMEOUT", "-1"),
        ("EXPORTER_OTLP_PROFILES_TIMEOUT", "9" * 30),
        ("EXPORTER_OTLP_ENDPOINT", "ftp://user:hunter2@host"),
        ("EXPORTER_OTLP_METRICS_ENDPOINT", "collector:4318"),
        ("EXPORTER_OTLP_HEADERS", "Bearer hunter2"),
        ("EXPORTER_OTLP_INSECURE", "1"),
        ("METRIC_EXPORT_INTERVAL", "0"),
        ("METRICS_EXPORTER", "carrier-pigeon"),
        ("RESOURCE_ATTRIBUTES", "a"),
        ("SDK_DISABLED", "yes"),
        ("SERVICE_NAME", "caf\udce9"),
    ],
    ids=ascii,
)
def test_unusable_otel_value_warns_once_and_an_empty_one_is_unset(name, value):
    result = sidelight("serve", "--check", env={f"OTEL_{name}": value})
    assert result.returncode == 0
    (warning,) = result.stderr.splitlines()
    assert f"OTEL_{name} is ignored: " in warning
    assert "hunter2" not in warning
    empty = sidelight("serve", "--check", env={f"OTEL_{name}": ""})
    assert (empty.returncode, empty.stderr) == (0, "")


def test_unknown_variable_warns_and_those_of_kubernetes_do_not():
    links = {
        "SIDELIGHT_PORT": "tcp://10.0.0.1:6060",
        "SIDELIGHT_SERVICE_HOST": "10.0.0.1",
        "SIDELIGHT_SERVICE_PORT": "6060",
        "SIDELIGHT_PORT_6060_TCP_ADDR": "10.0.0.1",
    }
    result = sidelight("serve", "--check", env=links | {"SIDELIGHT_WINDOWS": "5s"})
    assert result.returncode == 0
    (warning,) = result.stderr.splitlines()
    assert "did you mean SIDELIGHT_WINDOW?" in warning


def test_commands_and_exit_statuses(tmp_path):
    assert sidelight("serve", "--check", "--config", places.ROOT / "config/sidelight.yaml").returncode == 0
    assert [sidelight(*words).returncode for words in ([], ["sevre"], ["agent"], ["--help"], ["--version"])] == [
        2,
        2,
        2,
        0,
        0,
    ]
    (tmp_path / "file").touch()
    assert sidelight("agent", tmp_path / "file/below").returncode == 1
    library = tmp_path / "libsidelight.so"
    sidelight("agent", tmp_path)
    with library.open() as in_use:
        sidelight("agent", tmp_path)
        assert not library.samefile(f"/proc/self/fd/{in_use.fileno()}"), (
            "a file that a JVM may have mapped was rewritten"
        )


def test_the_manual_lists_every_setting_with_its_default():
    manual = (places.ROOT / "docs/settings.md").read_text()
    rows = {
        key.replace(".", "-"): default
        for key, default in re.findall(r"^\| `([a-z.-]+)` \| ?`?([^|`]*)`? ?\|", manual, re.MULTILINE)
    }
    assert rows == dict(re.findall(r"^  --(\S+) .*?(?: \((\S+)\))?$", sidelight("--help").stdout, re.MULTILINE))


SECRET_FILES = ["http-token-file", "http-tls-key-file", "pyroscope-password-file", "otlp-headers-file", "otlp-key-file"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
@pytest.mark.parametrize("setting", SECRET_FILES)
def test_secret_file_that_is_not_utf_8_is_refused(tmp_path, setting, encoding):
    path = tmp_path / "secret"
    path.write_text("a=hunter2" + "\u00e9" * (encoding == "latin-1"), encoding=encoding)
    result = sidelight("serve", "--check", f"--{setting}", path)
    assert result.returncode == 2
    assert f"--{setting}: {path} is not UTF-8 text" in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SIDELIGHT_OTLP_HEADERS", "a=hunter2\udce9"),
        ("SIDELIGHT_OTLP_HEADERS", "a=hunter2%E9"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%E9"),
        ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", "a=hunter2\udce9"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://user:hunter2%E9@127.0.0.1:1"),
        ("SIDELIGHT_PYROSCOPE_URL", "http://user:hunter2\udce9@127.0.0.1:1"),
    ],
    ids=ascii,
)
def test_secret_in_a_variable_that_is_not_utf_8_is_refused(name, value):
    result = sidelight("serve", "--check", env={name: value})
    assert result.returncode == 2
    assert re.search(f"{name}: .* not UTF-8", result.stderr)
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "is empty"), ("hunter2\nmore", "one line"), ("hunter2" + " " * 2**20 + "more", "larger than 1 MiB")],
    ids=["empty", "two lines", "huge"],
)
def test_token_is_never_taken_in_part(tmp_path, content, words):
    (tmp_path / "token").write_text(content)
    result = sidelight("serve", "--check", "--http-token-file", tmp_path / "token")
    assert result.returncode == 2
    assert words in result.stderr


OTLP, PYROSCOPE = "--otlp-endpoint=http://127.0.0.1:1", "--pyroscope-url=http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("idle", "beside", "cure"),
    [
        ("--spool-dir=spool", [], [OTLP]),
        ("--spool-max-age=2h", [], [PYROSCOPE]),
        ("--queue-memory=1MiB", [], [OTLP]),
        ("--spool-size=1MiB", [OTLP], ["--spool-dir=spool"]),
        ("--history-disk=1GiB", [], ["--history-dir=history"]),
        ("--otlp-protocol=grpc", [PYROSCOPE], [OTLP]),
        ("--otlp-headers=a=hunter2", [], [OTLP]),
        ("--otlp-compression=none", [], [OTLP]),
        ("--otlp-timeout=1s", [], [OTLP]),
        ("--otlp-metrics-endpoint=http://127.0.0.1:1", ["--otlp-signals=profiles"], ["--otlp-signals=metrics"]),
        ("--otlp-profiles-endpoint=http://127.0.0.1:1", ["--otlp-signals=metrics"], ["--otlp-signals=profiles"]),
        (OTLP, ["--otlp-signals=metrics", "--otlp-metrics-endpoint=http://127.0.0.1:2"], ["--otlp-signals=profiles"]),
        ("--metrics-interval=5s", [PYROSCOPE], [OTLP]),
        ("--pyroscope-tenant=a", [OTLP], [PYROSCOPE]),
        ("--pyroscope-trace-ids=true", [PYROSCOPE], ["--spans-enabled"]),
        ("--spans-slow=1s", [], ["--spans-methods=a.B.c"]),
        ("--spans-interval=1s", [], ["--spans-enabled"]),
        ("--spans-link=true", ["--spans-methods=a.B.c"], ["--spans-enabled"]),
        ("--probes-budget=9%", ["--http-control=off"], ["--probes-methods=a.B.c"]),
        ("--nativemem-interval=1MiB", [], ["--events=nativemem"]),
        ("--alloc-interval=1MiB", ["--events=cpu"], ["--events=live"]),
        ("--holders-interval=1s", ["--events=cpu"], ["--events=lock"]),
        ("--perf-period=10", [], ["--events=cycles"]),
        ("--cpu-engine=perf", ["--events=wall"], ["--events=cpu"]),
        ("--schedule=rotate", ["--events=cpu"], ["--events=wall"]),
        ("--max-stack-bytes=2MiB", [], ["--frame-buffer=8MiB"]),
    ],
)
def test_a_setting_without_effect_gets_a_warning(idle, beside, cure):
    warned = sidelight("serve", "--check", idle, *beside)
    assert warned.returncode == 0
    (warning,) = warned.stderr.splitlines()
    assert re.search(idle[2:].partition("=")[0].replace("-", "[.-]") + r" has no effect: \w", warning)
    assert "hunter2" not in warning
    assert sidelight("serve", "--check", idle, *beside, *cure).stderr == ""


def test_an_idle_setting_is_found_in_any_source_and_a_default_is_not_one(tmp_path):
    (tmp_path / "settings.yaml").write_text("spool:\n  dir: spool\n  size: 64MiB\n")
    variables = {"OTEL_EXPORTER_OTLP_METRICS_HEADERS": "a=b", "SIDELIGHT_HISTORY_DISK": "1GiB"}
    said = sidelight("serve", "--check", "--config", tmp_path / "settings.yaml", env=variables).stderr
    assert re.findall(r"([a-z.]+) has no effect", said) == ["history.disk", "otlp.headers", "spool.dir"]
    for example in ("sidelight.yaml", "sidelight-pyroscope.yaml"):
        assert "no effect" not in sidelight("serve", "--check", "--config", places.ROOT / "config" / example).stderr


@pytest.mark.parametrize(
    ("flag", "words"), [("--ttsp", "--help` lists the settings"), ("--events=malloc", "nativemem")]
)
def test_nothing_far_fetched_is_suggested(flag, words):
    said = sidelight("serve", "--check", flag).stderr
    assert words in said
    assert "did you mean" not in said
