# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The Kubernetes, Compose and systemd files, each before the program that will read it."""
import contextlib
import json
import re
import secrets
import shutil
import socket
import urllib.request

import pytest

from harness import BUILD, ROOT, parse_dumps, wait_for
from tools import DEPLOY, compose_service, output, run


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


@pytest.fixture
def kubectl(tmp_path, spawn):
    """The start of a command line that talks to a fresh API server on loopback."""
    client, peer, api = free_ports(3)
    etcd, token, key = f"http://127.0.0.1:{client}", secrets.token_hex(), tmp_path / "key.pem"
    (tmp_path / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    output("openssl", "genrsa", "-out", key, 2048)
    with open(tmp_path / "log", "w") as log:
        spawn("etcd", "--data-dir", tmp_path / "etcd", "--listen-client-urls", etcd,
              "--advertise-client-urls", etcd, "--listen-peer-urls", f"http://127.0.0.1:{peer}",
              stderr=log)
        spawn("kube-apiserver", "--etcd-servers", etcd, "--cert-dir", tmp_path,
              "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1",
              "--secure-port", api, "--endpoint-reconciler-type", "none",
              "--token-auth-file", tmp_path / "tokens", "--service-account-issuer", "test",
              "--service-account-key-file", key, "--service-account-signing-key-file", key,
              stderr=log)
    command = ("kubectl", "--kubeconfig", "/dev/null", "--cache-dir", tmp_path / "cache",
               "--server", f"https://127.0.0.1:{api}", "--token", token,
               "--certificate-authority", tmp_path / "apiserver.crt")
    wait_for(lambda: run(*command, "get", "--raw", "/readyz").returncode == 0, "the server", 180)
    return command


def check_environment(environment):
    """memlens accepts the variables, and they take effect."""
    text = output(BUILD / "memlens", "run", "--listen", free_ports(1)[0], "--source", "faults",
                  "--period", 1, "--", "/bin/true", env=environment)
    assert list(parse_dumps(text)[0]["rows"][0]["keys"]) == environment["MEMLENS_SORT"].split(",")


def test_an_api_server_accepts_the_daemonset(kubectl, tmp_path):
    folder = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes")
    apply = (*kubectl, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
             "-o", "json", "-k", folder)

    def dry_run():
        objects = {item["kind"]: item for item in json.loads(output(*apply))["items"]}
        container, = objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]
        return container, objects["ConfigMap"]

    def edit(name, pattern, replacement):
        (folder / name).write_text(re.sub(pattern, replacement, (folder / name).read_text()))

    output(*kubectl, "apply", "-f", folder / "namespace.yaml")
    container, config = dry_run()
    assert container["image"] == "localhost/memlens:" + output(BUILD / "memlens",
                                                               "--version").split()[1]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert "SYS_ADMIN" not in container["securityContext"]["capabilities"]["add"]
    assert container["envFrom"][0]["configMapRef"]["name"] == config["metadata"]["name"]
    assert config["data"]["MEMLENS_LISTEN"] == f":{container['ports'][0]['containerPort']}"
    check_environment(config["data"])

    edit("kustomization.yaml", "# (components:|  - sys-admin)", r"\1")
    assert "SYS_ADMIN" in dry_run()[0]["securityContext"]["capabilities"]["add"]

    edit("daemonset.yaml", "hostPID", "hostPid")
    assert "unknown field" in run(*apply).stderr


def test_prometheus_discovers_a_pod_and_scrapes_it(kubectl, tmp_path, spawn):
    def healthy_targets():
        with contextlib.suppress(OSError):
            with urllib.request.urlopen(f"http://127.0.0.1:{web}/api/v1/targets") as reply:
                return [target["labels"] for target in json.load(reply)["data"]["activeTargets"]
                        if target["health"] == "up"]

    # No kubelet runs the pod, so a local memlens stands in at the address that it reports.
    port, web = free_ports(2)
    spawn(BUILD / "memlens", "run", "--listen", port, "-o", tmp_path / "dumps")
    output(*kubectl, "apply", "-f", DEPLOY / "kubernetes/namespace.yaml")
    inside = (*kubectl, "--namespace", "memlens")
    output(*inside, "create", "serviceaccount", "default")
    output(*inside, "run", "agent", "--image", "memlens", "--port", port, "--labels",
           "app.kubernetes.io/name=memlens", "--overrides", '{"spec": {"nodeName": "node-7"}}')
    output(*inside, "patch", "pod", "agent", "--subresource", "status", "--type", "merge",
           "--patch", '{"status": {"podIP": "127.0.0.1"}}')

    flags = dict(zip(kubectl[1::2], kubectl[2::2]))
    config = (DEPLOY / "kubernetes/scrape-config.yml").read_text().replace("- role: pod", f"""\
- role: pod
        api_server: {flags["--server"]}
        bearer_token: "{flags["--token"]}"
        tls_config: {{ca_file: {flags["--certificate-authority"]}}}""", 1)
    (tmp_path / "prometheus.yml").write_text(config + "global: {scrape_interval: 1s}\n")
    spawn("prometheus", "--config.file", tmp_path / "prometheus.yml", "--storage.tsdb.path",
          tmp_path / "tsdb", "--web.listen-address", f"127.0.0.1:{web}")
    assert wait_for(healthy_targets, "a scrape", 120) == [{"instance": "node-7", "job": "memlens"}]


def test_compose_accepts_its_file():
    service = compose_service()
    assert service["image"].endswith(":" + output(BUILD / "memlens", "--version").split()[1])
    assert (ROOT / service["build"]["context"] / service["build"]["dockerfile"]).exists()
    check_environment(service["environment"])


def test_systemd_finds_the_unit_sound_and_confined(tmp_path):
    unit = tmp_path / "memlens.service"
    unit.write_text((DEPLOY / "systemd/memlens.service").read_text()
                    .replace("ExecStart=", f"ExecStart={BUILD}/"))
    output("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", unit)
    # Exposure in tenths, from 0 to 100. An unconfined service has 96.
    output("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)
