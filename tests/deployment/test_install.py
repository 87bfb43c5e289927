"""What `meson install` leaves in a prefix, once the source and the build tree are gone."""

import re
import shutil
import subprocess

import pytest

from harness import places
from harness.processes import clean_environment

COMMANDS = {"report", "requests", "memory", "diagnose", "pauses", "trace", "heap", "serve", "run", "agent"}
ACTIONS = {"collect", "start", "resume", "stop", "dump", "status", "list", "check"}

# Calls the function that is registered for the command, as bash does at a tab.
COMPLETE = """
source "$1"
shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
read -r _ _ function _ < <(complete -p sidelight)
"$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def run(*words, cwd=None):
    """Neither the user's git settings nor a hook's variables apply."""
    environment = {name: value for name, value in clean_environment().items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def set_up(source, *options):
    run("meson", "setup", "build", "--buildtype=plain", f"-Djdk_home={places.java_home(17)}", *options, cwd=source)


def clone(url, work):
    run("git", "clone", url, work / "clone")
    return work / "clone"


def tarball(url, work):
    source = clone(url, work)
    set_up(source)
    run("meson", "dist", "-C", source / "build", "--no-tests")
    (archive,) = (source / "build/meson-dist").glob("*.tar.xz")
    run("tar", "--extract", "--file", archive, "--directory", work)
    shutil.rmtree(source)
    return work / archive.name.removesuffix(".tar.xz")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the files as they are now, since the checkout may have changes, or no history."""
    repository = tmp_path_factory.mktemp("repository")
    run(places.program("git"), "init", "--bare", repository)
    git = ["git", "--git-dir", repository, "--work-tree", places.ROOT]
    run(*git, "add", "--all", cwd=places.ROOT)
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "--message", "All files")
    return repository.as_uri()


@pytest.fixture(scope="module", params=[tarball, clone])
def prefix(request, url, tmp_path_factory):
    work, prefix = tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("prefix")
    source = request.param(url, work)
    set_up(source, f"--prefix={prefix}")
    run("meson", "install", "-C", source / "build")
    shutil.rmtree(work)
    return prefix


def flags_of(prefix, command):
    rows = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)", run(prefix / "bin/sidelight", command, "--help"), re.MULTILINE)
    return {flag for row in rows for flag in row if flag}


def complete(prefix, line):
    script = prefix / "share/bash-completion/completions/sidelight"
    return set(run("bash", "-c", COMPLETE, "bash", script, prefix / "bin/sidelight", *line.split(" ")).split())


def test_the_installed_program_profiles_a_jvm(prefix, lab):
    jvm = lab.jvm()
    sidecar = lab.attach(jvm, "--events", "cpu", binary=prefix / "bin/sidelight")
    jvm.ask("cpu 1")
    sidecar.catch_up()
    report = lab.directory / "cpu.html"
    run(prefix / "bin/sidelight", "--from", "-1h", "-f", report, jvm.pid)
    assert '["Truth.main","java"]' in report.read_text()
    assert (places.ROOT / "web/report.js").read_text() in report.read_text()


def test_the_man_page_has_every_command_and_option(prefix):
    page = (prefix / "share/man/man1/sidelight.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.S[HS] ([^\n]+)\n(.*?)(?=^\.S[HS] |\Z)", page, re.MULTILINE | re.DOTALL))
    assert set(re.findall(r"^\.B (\w+)$", sections["COMMANDS"], re.MULTILINE)) == COMMANDS | ACTIONS
    titles = {"collect": "Options of the actions", "serve": "SETTINGS"}
    for command in ("collect", "report", "trace", "heap", "serve"):
        headings = re.findall(r"^\.TP\n\\fB(.*?)\\fR", sections[titles.get(command, f"Options of {command}")], re.M)
        assert set(", ".join(headings).split(", ")) == flags_of(prefix, command)
    assert run(prefix / "bin/sidelight", "--version").strip() in page


def test_bash_completes_commands_and_options(prefix):
    assert {word for word in complete(prefix, "") if not word.isdigit()} == COMMANDS | ACTIONS | {"jps"}
    assert complete(prefix, "sta") == {"start", "status"}
    for command in ("collect", "report", "trace", "heap"):
        assert complete(prefix, f"{command} -") == flags_of(prefix, command) | {"--help", "--version"}
    assert complete(prefix, "stop -") == complete(prefix, "-t -") == complete(prefix, "collect -")
    assert complete(prefix, "serve --c") == {"--config", "--check", "--cpu-engine", "--cpu-interval"}
    assert complete(prefix, "run --keep-alive --otlp-h") == {"--otlp-headers", "--otlp-headers-file"}


def test_bash_completes_values_and_jvms(prefix, lab):
    assert complete(prefix, "-e cpu,al") == {"cpu,alloc"}
    assert complete(prefix, "serve --events = pa") == {"page-faults"}
    assert complete(prefix, "report -o fl") == {"flat"}
    assert complete(prefix, "trace -o ") == {"table", "json", "timeline", "sequence"}
    assert complete(prefix, "-d ") == set()
    assert str(lab.jvm().pid) in complete(prefix, "heap --gc ")


def test_the_zsh_completion_is_where_zsh_looks(prefix):
    assert (prefix / "share/zsh/site-functions/_sidelight").read_text().startswith("#compdef sidelight\n")
