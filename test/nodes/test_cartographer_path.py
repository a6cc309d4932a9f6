"""Cartographer cannot be installed beside the wheels, so only its absence is tested."""

import importlib.util

import pytest


@pytest.mark.skipif(
    bool(importlib.util.find_spec("cartographer_ros_msgs")), reason="Cartographer is installed"
)
def test_without_cartographer_it_says_what_is_missing(ros):
    node = ros.start("cartographer_path")
    assert node.wait(60) == 1
    assert node.output.startswith("error: cartographer_ros_msgs is not installed")
