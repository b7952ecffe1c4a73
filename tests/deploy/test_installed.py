# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The image under podman and the package under systemd, in a Debian guest."""
import os
import pathlib
import shutil

import pytest

from guest import KERNELS, Guest, make_image
from harness import BUILD, ROOT, parse_dumps, select, total, wait_for
from tools import DEPLOY, compose_service, output

SERVE_UNIT = """[Unit]
Wants=basic.target dbus.service
After=basic.target dbus.service
[Service]
ExecStart=/opt/serve.sh
"""
PODMAN_RUN = "podman run --pull=never --network=none"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The start of a command line for a private image store that holds `base`."""
    store = tmp_path_factory.mktemp("store")
    command = ("buildah", "--root", store / "root", "--runroot", store / "run")
    output(*command, "from", "--name", "base", "scratch")
    output(*command, "add", "base", os.environ["DEBIAN_TREE"], "/")
    output(*command, "commit", "--rm", "base", "base")
    yield command
    output(*command, "rm", "--all")
    output(*command, "rmi", "--all")


@pytest.fixture(scope="module")
def payload(buildah, tmp_path_factory):
    """The guest's /opt: memlens as image and package, and an image of a workload."""
    folder = tmp_path_factory.mktemp("opt")
    output("make", "-C", ROOT, "image", "BASE=localhost/base", "IMAGE=localhost/memlens",
           "BUILDER=" + " ".join(map(str, buildah)),
           env={**os.environ, "BUILDAH_ISOLATION": "chroot"})
    output("gcc", "-O2", "-static", ROOT / "tests/workloads/patterns.c", "-o", folder / "patterns")
    output(*buildah, "from", "--name", "shop", "scratch")
    output(*buildah, "add", "shop", folder / "patterns", "/only/in/here/till")
    output(*buildah, "commit", "--rm", "shop", "localhost/shop")
    for name in ("memlens", "shop"):
        output(*buildah, "push", f"localhost/{name}",
               f"docker-archive:{folder}/{name}.tar:localhost/{name}")
    for file in (*BUILD.glob("memlens_*.deb"), DEPLOY / "container/seccomp.jq",
                 ROOT / "tests/vm/serve.sh"):
        shutil.copy(file, folder)
    for kernel in KERNELS:
        shutil.copy(BUILD / "vm" / kernel / "overlay.ko", folder / f"overlay-{kernel}.ko")
    return folder


@pytest.fixture(scope="module")
def debian_image(buildah, payload):
    output(*buildah, "from", "--pull-never", "--name", "host", "base")
    output(*buildah, "add", "host", payload, "/opt")
    output(*buildah, "run", "--isolation", "chroot", "host", "sh", "-ec", """
        apt-get update
        apt-get install -y --no-install-recommends /opt/*.deb
        memlens --version
        apt-get install -y --no-install-recommends podman crun systemd dbus kmod jq curl
        jq -f /opt/seccomp.jq /usr/share/containers/seccomp.json >/opt/seccomp.json
        apt-get clean""")
    tree = pathlib.Path(output(*buildah, "mount", "host").strip())
    (tree / "etc/systemd/system/serve.service").write_text(SERVE_UNIT)
    image = payload.with_name("debian.img")
    make_image(tree, image, "2G")
    yield image
    image.unlink()


@pytest.fixture(scope="module", params=KERNELS)
def host(request, debian_image):
    """A guest in which a container named `checkout` chases pointers."""
    with Guest(request.param, debian_image,
               ("init=/lib/systemd/systemd", "systemd.unit=serve.service")) as guest:
        guest.run(f"""insmod /opt/overlay-{guest.kernel}.ko
            podman load -i /opt/memlens.tar
            podman load -i /opt/shop.tar
            {PODMAN_RUN} -d --name checkout --user 1234 shop /only/in/here/till chase 100000""")
        yield guest


def run_image(host, paranoid, options, status=0):
    """Runs the image with the Compose file's privileges and settings."""
    service = compose_service()
    flags = [*(f"--cap-add={name}" for name in service["cap_add"]),
             *(f"--env={name}={value}" for name, value in service["environment"].items())]
    return host.run(f"""echo {paranoid} >{PARANOID}
        {PODMAN_RUN} --rm --pid=host --uts=host --read-only --read-only-tmpfs=false \
            --cap-drop=all --memory={service["mem_limit"]} --security-opt=no-new-privileges \
            {" ".join(flags)} {options} memlens run --duration 3s""", status)


def await_checkout(read, **owner):
    """An emulated guest may need more than one dump, or one run, to read the symbols."""
    def named():
        text = read()
        dumps = parse_dumps(text) if text else []
        return (total(select(dumps, comm="till", dso="till", sym="pointer_chase", **owner)) > 0
                and any(row["keys"]["sym"].isidentifier()
                        for row in select(dumps, dso="[kernel.kallsyms]")))

    wait_for(named, "the functions of the container and the kernel", 300)


def test_the_image_is_small(payload):
    assert (payload / "memlens.tar").stat().st_size < 25e6


@pytest.mark.parametrize("paranoid,options", [(2, "--security-opt seccomp=/opt/seccomp.json"),
                                              (3, "--cap-add=SYS_ADMIN")])
def test_the_image_names_another_container_and_its_functions(host, paranoid, options):
    await_checkout(lambda: run_image(host, paranoid, options).stdout, container="checkout")


def test_a_seccomp_refusal_is_explained(host):
    assert "seccomp" in run_image(host, 2, "", status=1).stderr


def test_the_packaged_service_logs_and_serves(host):
    def logged():
        assert host.run("systemctl is-active memlens", None).returncode == 0, \
            host.run("journalctl -u memlens").stdout
        return host.run("memlens report --format json --top 0 -s comm,dso,sym "
                        "/var/log/memlens/memlens.json.gz", None).stdout

    host.run(f"""echo 3 >{PARANOID}
        printf 'MEMLENS_INTERVAL=2s\\nMEMLENS_LISTEN=9477\\n' >>/etc/default/memlens
        systemctl enable --now memlens""")
    await_checkout(logged)
    assert "memlens_" in host.run("curl -fsS http://127.0.0.1:9477/metrics").stdout

    status = host.run("""systemctl reload memlens
        cat /proc/$(systemctl show -P MainPID memlens)/status""").stdout
    assert "Uid:\t0\t" not in status and "Seccomp:\t2" in status
    assert logged()

    files = host.run("dpkg -L memlens; dpkg -r memlens").stdout
    assert {f"/usr/share/{name}" for name in (
        "man/man1/memlens.1.gz", "bash-completion/completions/memlens",
        "doc/memlens/docs/deployment.md", "memlens/grafana/memlens.json",
        "memlens/prometheus/alerts.yml", "memlens/sql/views.sql")} <= set(files.split())
    assert host.run("systemctl is-active memlens", None).stdout == "inactive\n"
