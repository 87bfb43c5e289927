"""A service is named after its application, and not after a launcher that many applications share."""

import os
import shutil
import zipfile

import pytest

from harness import places
from harness.processes import Jvm, free_port

BOOT = "org.springframework.boot.loader"
QUICK = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
PROPERTIES = "BOOT-INF/classes/application.properties"


def java(lab, *arguments, **options):
    return lab.start([places.java_home(17) / "bin/java", *QUICK, *arguments], **options)


def name_of(lab, process):
    name = lab.attach(process).target(process.pid)["service_name"]
    assert process.alive, process.log
    return name


def write_jar(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as jar:
        for name, text in files.items():
            jar.writestr(name, text)
    return path


@pytest.fixture
def packed():
    return places.extra("packaged-spring") / "target/till-1.0.jar"


@pytest.fixture
def unpacked(lab, packed):
    with zipfile.ZipFile(packed) as jar:
        jar.extractall(lab.directory / "app")
    return lab.directory / "app"


YAML = "\ufeff# ours\r\nother: [a, {name: b}]\r\nspring:\r\n  application.name: 'from-yaml'\r\n---\r\nspring.a: b\r\n"


@pytest.mark.parametrize(
    ("files", "arguments", "variables", "expected"),
    [
        ({}, [], {}, "till-service"),
        ({"BOOT-INF/classes/config/application.yml": YAML}, [], {}, "from-yaml"),
        ({"../application.properties": "spring.application.name : out\\\r\n  side\r\n"}, [], {}, "outside"),
        ({}, [], {"SPRING_APPLICATION_NAME": "variable"}, "variable"),
        ({}, ["--spring.application.name=argument"], {"SPRING_APPLICATION_NAME": "variable"}, "argument"),
    ],
    ids=["properties", "yaml", "outside", "variable", "argument"],
)
def test_unpacked_spring_boot_has_the_name_that_spring_gives_it(lab, unpacked, files, arguments, variables, expected):
    for name, text in files.items():
        (unpacked / name).parent.mkdir(exist_ok=True)
        (unpacked / name).write_bytes(text.encode())
    jvm = java(lab, "-cp", "app", f"{BOOT}.launch.JarLauncher", *arguments, kind=Jvm, env=variables)
    assert name_of(lab, jvm) == jvm.answer()["name"] == expected


def test_without_that_name_the_manifest_tells_even_to_the_launcher_of_boot_2(lab, unpacked):
    (unpacked / PROPERTIES).write_text("spring.application.name=${NAME:}\n")
    with zipfile.ZipFile(places.extra("spring-boot-loader-2.jar")) as jar:
        jar.extractall(unpacked, [name for name in jar.namelist() if name.startswith("org/")])
    assert name_of(lab, java(lab, f"{BOOT}.JarLauncher", kind=Jvm, cwd=unpacked)) == "till"


def test_pipe_and_huge_file_in_place_of_settings_are_passed_over(lab, unpacked):
    jvm = java(lab, f"{BOOT}.launch.JarLauncher", kind=Jvm, cwd=unpacked)
    jvm.answer()
    os.mkfifo(unpacked / "application.properties")
    os.truncate(unpacked / PROPERTIES, 1 << 30)
    (unpacked / "META-INF/MANIFEST.MF").write_bytes(b"Start-Class: shop.\r\n Till\r\n")
    assert name_of(lab, jvm) == "shop.Till"


@pytest.mark.parametrize(
    ("file", "arguments", "expected"),
    [
        ("till-1.0.jar", ["-jar", "till-1.0.jar"], "till-1.0"),
        ("app.jar", ["-jar", "app.jar"], "till-service"),
        ("app.jar", ["-Dotel.service.name=chosen", "-jar", "app.jar"], "chosen"),
        ("any.jar", ["-cp", "*", f"{BOOT}.launch.PropertiesLauncher"], "till-service"),
    ],
)
def test_packed_spring_boot(lab, packed, file, arguments, expected):
    shutil.copy(packed, lab.directory / file)
    assert name_of(lab, java(lab, *arguments, kind=Jvm)) == expected


def test_quarkus(lab):
    jar = places.extra("packaged-quarkus") / "target/quarkus-app/quarkus-run.jar"
    assert name_of(lab, java(lab, "-jar", jar)) == "ledger"


@pytest.mark.parametrize(("wars", "expected"), [(["shop##2.war", "cart-1.0.war"], "cart+shop"), (["ROOT.war"], "own")])
def test_tomcat(lab, wars, expected):
    base = shutil.copytree(places.extra("tomcat"), lab.directory / "tomcat")
    (base / "conf/server.xml").write_text(
        '<Server port="-1"><Service name="s"><Connector address="127.0.0.1" port="0"/>'
        '<Engine name="e" defaultHost="h"><Host name="h" appBase="webapps"/></Engine></Service></Server>'
    )
    for war in wars:
        write_jar(base / "webapps" / war, {"META-INF/MANIFEST.MF": "Implementation-Title: own\r\n"})
    tomcat = lab.start([base / "bin/catalina.sh", "run"], env={"JAVA_HOME": str(places.java_home(17))})
    assert name_of(lab, tomcat) == expected


def test_a_script_that_becomes_the_jvm_between_two_attempts(lab):
    jvm = lab.jvm(prefix=["sh", "-c", 'read go; exec "$@"', "-"], ready=False)
    sidecar = lab.sidecar("--pid", jvm.pid)
    sidecar.target(jvm.pid, "refused")
    sidecar.control(jvm.pid, "pause")
    jvm.tell("go")
    jvm.answer()
    sidecar.control(jvm.pid, "resume")
    assert sidecar.target(jvm.pid)["service_name"] == "Truth"


def test_jetty(lab):
    write_jar(lab.directory / "webapps/shop.war", {"index.html": ""})
    (lab.directory / "resources").mkdir()
    settings = ["--modules=http,ee10-deploy", "jetty.http.host=127.0.0.1", "jetty.http.port=0"]
    assert name_of(lab, java(lab, "-jar", places.extra("jetty") / "start.jar", *settings)) == "shop"


def test_wildfly(lab):
    home, base = places.extra("wildfly"), lab.directory / "standalone"
    shutil.copytree(home / "standalone", base)
    write_jar(base / "deployments/shop-2.1.war", {"index.html": ""})
    # As standalone.sh starts it. In this mode it has one port, on loopback.
    arguments = ["-mp", home / "modules", "org.jboss.as.standalone", f"-Djboss.home.dir={home}"]
    arguments += [f"-Djboss.server.base.dir={base}", "--admin-only", f"-Djboss.management.http.port={free_port()}"]
    assert name_of(lab, java(lab, "-jar", home / "jboss-modules.jar", *arguments)) == "shop"


def launch(lab, *arguments):
    return java(lab, "-cp", f"{places.extra('launchers')}/*:lib/*", *arguments, talks=True)


def test_ktor(lab):
    settings = 'ktor.deployment { host = "127.0.0.1", port = 0 }'
    write_jar(lab.directory / "lib/orders-0.1.jar", {"application.conf": settings})
    assert name_of(lab, launch(lab, "io.ktor.server.cio.EngineMain")) == "orders"


def test_play(lab):
    settings = (
        f'play.server.http {{ address = "127.0.0.1", port = 0 }}\nplay.http.secret.key = "{os.urandom(32).hex()}"'
    )
    files = {"application.conf": settings, "router/RoutesPrefix.class": ""}
    write_jar(lab.directory / "lib/shop.front-1.0-sans-externalized.jar", files)
    assert name_of(lab, launch(lab, "play.core.server.ProdServerStart")) == "shop.front"


def test_vertx(lab):
    source = lab.directory / "Orders.java"
    source.write_text("public class Orders extends io.vertx.core.AbstractVerticle {}")
    class_path = f"{places.extra('launchers')}/*"
    assert lab.start([places.java_home(17) / "bin/javac", "-cp", class_path, source]).popen.wait() == 0
    assert name_of(lab, java(lab, "-cp", f"{class_path}:.", "io.vertx.core.Launcher", "run", "Orders")) == "Orders"


def test_clojure(lab):
    write_jar(lab.directory / "lib/a.jar", {"shop/core.clj": "(ns shop.core) (defn -main [& _] (read-line))"})
    assert name_of(lab, launch(lab, "clojure.main", "-m", "shop.core", "secret")) == "shop.core"
