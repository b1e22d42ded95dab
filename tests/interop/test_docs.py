"""The manual's first examples, run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from tarn_daemon import BUILD, Daemon

ROOT = Path(__file__).parents[2]
ORDERS = "id,city,qty\n7,Oslo,1\n8,Lima,2\n"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    """Runs a script beside orders.csv, with a daemon of its own, and gives its output."""
    (tmp_path / "orders.csv").write_text(ORDERS)
    with Daemon() as daemon:
        env = os.environ | daemon.env | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
        yield lambda script: subprocess.check_output(
            ["sh", "-ec", script], cwd=tmp_path, env=env, text=True
        )


def test_the_commands_of_the_readme(shell):
    commands = [line for line in blocks("README.md", "sh")[1].splitlines() if line[:5] == "tarn "]
    assert shell("\n".join(commands)) == "id,city,qty\n7,Oslo,1\n"
    assert shell("tarn read shop.orders --where 'id = 7' --columns qty") == "qty\n2\n"


def test_the_keyed_table(shell):
    shell(blocks("docs/keyed.md", "sh")[0])
    assert shell("tarn read visitors") == "id,city,visits\n1,Oslo,6\n"


def test_the_c_program(shell, tmp_path):
    (tmp_path / "example.c").write_text(blocks("docs/c.md", "c")[0])
    (tmp_path / "client").symlink_to(ROOT / "client")
    (tmp_path / "build").symlink_to(BUILD)
    shell(blocks("docs/c.md", "sh")[0])
    shell("tarn create shop.orders --like orders.csv --key id")
    assert shell("./a.out") == "id,city,qty\n8,Lima,2\n"
