"""The service, called by a client that Connect's own tools generate for Node."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROTO = HERE.parents[1] / "proto"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directory = shutil.copytree(HERE / "connect", tmp_path_factory.mktemp("node") / "client")
    install = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    generate = [
        "protoc",
        "--plugin=node_modules/.bin/protoc-gen-es",
        "--es_out=target=js,import_extension=js:.",
        f"-I{PROTO}",
        *PROTO.rglob("*.proto"),
    ]
    for command in install, generate:
        subprocess.run(command, cwd=directory, check=True)
    return directory


@pytest.mark.parametrize("encoding", ["binary", "json"])
def test_a_generated_client_commits_and_plans(daemon, project, encoding):
    command = ["node", "client.js", encoding]
    subprocess.run(command, cwd=project, env=os.environ | daemon.env, check=True, timeout=60)
    assert daemon.connect().table(f"node.{encoding}").version == 1
