import shutil
import signal
import tempfile

import pytest

from harness import places
from harness.processes import Lab

# A shell's background job ignores SIGINT, and nohup SIGHUP. So would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test whose extra is missing")


def skip_if_missing(item):
    try:
        return (yield)
    except places.Missing as missing:
        (pytest.fail if item.config.getoption("--no-skips") else pytest.skip)(str(missing))


pytest_runtest_setup = pytest.hookimpl(wrapper=True)(skip_if_missing)
pytest_runtest_call = pytest.hookimpl(wrapper=True)(skip_if_missing)


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as own:
        yield own


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("shared")) as own:
        yield own


@pytest.fixture(params=places.JDKS, ids=lambda version: f"jdk{version}")
def jdk(request):
    return request.param


@pytest.fixture
def open_lab():
    """For other users, who may not get into the checkout."""
    places.need_root("run as other users")
    with tempfile.TemporaryDirectory() as directory, Lab(directory) as lab:
        lab.directory.chmod(0o755)
        lab.jar = lab.unique_jar()
        lab.binary = shutil.copy(places.SIDELIGHT, directory)
        lab.java = [places.public_java_home() / "bin/java", "-Xmx128m", "-XX:-UsePerfData", "-jar", lab.jar]
        yield lab
