"""rem/export. The report is written by `indoor-rem map` in a process of its own, so the node stays light."""

import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from indoor_rem.nodes.base import RemNode


def offer_export(node: RemNode, folder: Path, arguments: Callable[[], list[str]]) -> None:
    """`arguments` gives the survey and options for the command, as they are when it is asked for."""

    async def export(_request: Any, response: Any) -> Any:
        command = [sys.executable, "-m", "indoor_rem", "map", f"--output={folder}", *arguments()]
        finished = Future(executor=node.executor)
        threading.Thread(
            target=lambda: finished.set_result(subprocess.run(command, capture_output=True, text=True)),
            daemon=True,
        ).start()
        result = await finished
        response.success = result.returncode == 0
        response.message = (
            str(folder / "report.html") if response.success else result.stderr.strip().split("\n")[-1]
        )
        return response

    node.create_service(Trigger, "rem/export", export, callback_group=MutuallyExclusiveCallbackGroup())
