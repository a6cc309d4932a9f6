"""The layers of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import indoor_rem

PACKAGE = Path(indoor_rem.__file__).parent
MAY_IMPORT = {
    "core": set(),
    "wifi": {"core"},
    "poses": {"core"},
    "messages": {"core", "poses"},
    "survey": {"core", "poses", "messages"},
    "mapping": {"core"},
    "propagation": {"core", "mapping"},
    "locating": {"core", "mapping"},
    "alignment": {"core"},
    "planning": {"core"},
    "sim": {"core", "planning"},
    "evaluation": {"core", "mapping", "locating", "alignment"},
    "analysis": {"core", "mapping", "planning", "evaluation", "propagation"},
    "live": {"core", "poses", "survey", "mapping", "locating", "alignment", "analysis"},
    "report": {"core", "survey", "mapping", "locating", "evaluation", "analysis", "propagation"},
}
ENTRY_POINTS = {"nodes", "cli"}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_ros(name):
    return name.split(".")[0].endswith(("rclpy", "_msgs", "_srvs", "_interfaces"))


def test_every_folder_has_a_rule():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*MAY_IMPORT, *ENTRY_POINTS}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_no_ros_and_only_the_folders_below_it(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        for name in imported(ast.walk(ast.parse(path.read_text()))):
            assert not is_ros(name), path
            if name.startswith("indoor_rem."):
                assert name.split(".")[1] in {folder, *MAY_IMPORT[folder]}, (path, name)


def test_commands_import_ros_only_when_they_run():
    for path in (PACKAGE / "cli").glob("*.py"):
        for name in imported(ast.parse(path.read_text()).body):
            assert not is_ros(name) and not name.startswith("indoor_rem.nodes"), (path, name)


def test_the_nodes_on_the_robot_load_no_heavy_library():
    pytest.importorskip("rclpy")
    nodes = ", ".join(f"indoor_rem.nodes.{name}" for name in ("pose_sync", "rssi_sampler", "rem_surveyor"))
    code = f"import sys, {nodes}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "pandas", "matplotlib"} & set(loaded)
