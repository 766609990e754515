"""One package for each toolchain, served on loopback by a registry that counts its requests."""

import base64
import io
import json
import tarfile
import threading
import zipfile
from functools import partial
from hashlib import sha256, sha512
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")  # Debian's, which has Maven's own plugins


def _newest(path):
    versions = (jar.parent.name for jar in (MAVEN_REPOSITORY / path).glob("[0-9]*/*.jar") if jar.exists())
    return max((name for name in versions if "x" not in name), key=lambda name: [*map(int, name.split("."))])


def maven_pom(artifact, more=""):
    """A project with JUnit, and with the versions of the plugins that the registry has."""
    plugins = "".join(
        f"<plugin><artifactId>{name}</artifactId><version>{_newest(f'org/apache/maven/plugins/{name}')}</version>"
        "</plugin>"
        for name in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin")
    )
    return f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>app</groupId><artifactId>{artifact}</artifactId><version>1</version>{more}
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
        <version>{_newest("junit/junit")}</version></dependency></dependencies>
        <build><plugins>{plugins}</plugins></build></project>"""


def _tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def _zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def _python():
    info = "answer-1.0.dist-info"
    wheel = {
        "answer.py": "VALUE = 42\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    name = "answer-1.0-py3-none-any.whl"
    return {f"simple/answer/{name}": _zip(wheel), "simple/answer/index.html": f'<a href="{name}">{name}</a>'}


def _npm(url):
    manifest = {"name": "answer", "version": "1.0.0"}
    tarball = _tarball(
        {"package/package.json": json.dumps(manifest), "package/index.js": "module.exports = 42"}
    )
    integrity = f"sha512-{base64.b64encode(sha512(tarball).digest()).decode()}"
    release = manifest | {"dist": {"tarball": f"{url}/npm/answer-1.0.0.tgz", "integrity": integrity}}
    listing = {"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    listing["time"] = {"1.0.0": "2020-01-01T00:00:00Z"}
    return {"npm/answer": json.dumps(listing), "npm/answer-1.0.0.tgz": tarball}


def _cargo(url):
    crate = _tarball(
        {
            "answer-1.0.0/Cargo.toml": '[package]\nname = "answer"\nversion = "1.0.0"\nedition = "2021"\n',
            "answer-1.0.0/src/lib.rs": "pub const VALUE: u8 = 42;\n",
        }
    )
    entry = {
        "name": "answer",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": sha256(crate).hexdigest(),
    }
    return {
        "cargo/config.json": json.dumps({"dl": f"{url}/crates"}),
        "cargo/an/sw/answer": json.dumps(entry),
        "crates/answer/1.0.0/download": crate,
    }


def _go():
    module, folder = "module example.com/answer\n", "go/example.com/answer/@v"
    source = {"go.mod": module, "answer.go": "package answer\nconst Value = 42\n"}
    return {
        f"{folder}/list": "v1.0.0\n",
        f"{folder}/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"{folder}/v1.0.0.mod": module,
        f"{folder}/v1.0.0.zip": _zip(
            {f"example.com/answer@v1.0.0/{name}": text for name, text in source.items()}
        ),
    }


class Registry:
    def __init__(self, folder):
        self.requests = requests = []

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

            def end_headers(self):
                self.send_header("Cache-Control", "max-age=3600")  # as the public registries do
                super().end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        for name, content in (_python() | _npm(self.url) | _cargo(self.url) | _go()).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (folder / "maven").symlink_to(MAVEN_REPOSITORY)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
