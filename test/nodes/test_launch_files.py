"""The launch and config files are held to what colcon installs and what the nodes declare."""

import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from indoor_rem.mapping.layers import LAYERS
from indoor_rem.nodes.inbox import DEEP
from support.ros import Ros
from support.workspace import colcon_build

ROOT = Path(__file__).parents[2]
LAUNCH_FILES = sorted((ROOT / "launch").glob("*.launch.xml"))
NODES = ["rssi_sampler", "pose_sync", "rem_builder", "rem_localizer", "rem_simulator", "rem_driver"]
NODES += ["rem_surveyor"]
TYPES = {"str": str, "int": int, "float": float, "bool": bool}
RCLPY_PARAMETERS = {"use_sim_time", "start_type_description_service"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return colcon_build(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def declared(installed, tmp_path_factory):
    """Each node's parameters, with default and descriptor, asked of the colcon-built node itself."""
    ros, found = Ros(tmp_path_factory.mktemp("nodes")), {}
    path = os.pathsep.join([str(next(installed.glob("**/indoor_rem/nodes")).parents[1]), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "ROS_HOME": str(ros.folder)}
    try:
        processes = [ros.run([installed / "lib" / "indoor_rem" / node], env=environment) for node in NODES]
        for node, process in zip(NODES, processes, strict=True):
            ros.wait_for(lambda node=node: ros.diagnostics(f"/{node}"))
            names = sorted(
                {*ros.call(ListParameters, f"/{node}/list_parameters").result.names} - RCLPY_PARAMETERS
            )
            values = map(
                parameter_value_to_python,
                ros.call(GetParameters, f"/{node}/get_parameters", names=names).values,
            )
            descriptors = ros.call(
                DescribeParameters, f"/{node}/describe_parameters", names=names
            ).descriptors
            found[node] = dict(zip(names, zip(values, descriptors, strict=True), strict=True))
            process.interrupt()
    finally:
        ros.close()
    return found


@pytest.mark.parametrize("node", NODES)
def test_the_config_file_has_every_parameter_with_its_default(declared, node):
    config = yaml.safe_load((ROOT / "config" / f"{node}.yaml").read_text())["/**"]["ros__parameters"]
    assert {name: (value, type(value)) for name, value in config.items()} == {
        name: (value, type(value)) for name, (value, _) in declared[node].items()
    }
    for name, (value, descriptor) in declared[node].items():
        assert descriptor.description, name
        assert (
            isinstance(value, (str, bool)) or descriptor.integer_range or descriptor.floating_point_range
        ), name


def variables(path):
    """What a file declares, with the files that it includes."""
    if path.suffix == ".py":
        return set(re.findall(r'DeclareLaunchArgument\("(\w+)"', path.read_text()))
    root = ElementTree.parse(path).getroot()
    names = {element.get("name") for tag in ("arg", "let") for element in root.iter(tag)}
    for include in root.iter("include"):
        if "find-pkg-share indoor_rem" in include.get("file"):
            names |= variables(path.with_name(Path(include.get("file")).name))
    return names


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_a_launch_file_names_only_what_exists(installed, declared, path):
    text, root = path.read_text(), ElementTree.parse(path).getroot()
    assert (installed / "share" / "indoor_rem" / "launch" / path.name).is_file()
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= variables(path)
    for name in re.findall(r"\$\(find-pkg-share indoor_rem\)/([\w./-]+)", text):
        assert (installed / "share" / "indoor_rem" / name).exists(), name
    for include in root.iter("include"):
        if "find-pkg-share indoor_rem" in include.get("file"):
            included = variables(path.with_name(Path(include.get("file")).name))
            assert {argument.get("name") for argument in include} <= included
    for node in root.iterfind(".//node[@pkg='indoor_rem']"):
        assert os.access(installed / "lib" / "indoor_rem" / node.get("exec"), os.X_OK)
        for parameter in node.iterfind("param[@name]"):
            name = parameter.get("name")
            default = False if name == "use_sim_time" else declared[node.get("exec")][name][0]
            # Untyped, launch would make a number of `band:=5` and an integer of `resolution:=1`.
            assert "$" not in parameter.get("value") or TYPES.get(parameter.get("type")) is type(default), (
                name
            )


def test_rviz_shows_only_topics_that_the_nodes_publish_with_matching_durability(ros):
    ros.start("rem_builder")
    ros.start("rem_localizer")
    ros.start("rem_simulator")
    ros.start("rem_surveyor")
    view = yaml.safe_load((ROOT / "config" / "indoor_rem.rviz").read_text())["Visualization Manager"]
    topics = [display["Topic"]["Value"] for display in view["Displays"]]
    assert topics[: len(LAYERS)] == [layer.view_topic for layer in LAYERS]
    for display in view["Displays"]:
        topic = display["Topic"]
        if topic["Value"] == "scan":  # the robot's own
            continue
        # A Map display is orange until a map comes, which in some ordinary set-up is never.
        assert not (display["Class"].endswith("/Map") and display["Enabled"])
        (publisher,) = ros.wait_for(lambda topic=topic: ros.node.get_publishers_info_by_topic(topic["Value"]))
        shown = {"Map": "OccupancyGrid", "PoseWithCovariance": "PoseWithCovarianceStamped"}
        kind = display["Class"].split("/")[1]
        assert publisher.topic_type.endswith(f"/{shown.get(kind, kind)}")
        assert publisher.qos_profile.durability.name == topic["Durability Policy"].upper().replace(" ", "_")
    nav2 = yaml.safe_load((ROOT / "config" / "nav2_keepout.yaml").read_text())
    (mask,) = ros.node.get_publishers_info_by_topic(
        nav2["wifi_keepout_info"]["ros__parameters"]["mask_topic"]
    )
    assert mask.qos_profile.durability.name == "TRANSIENT_LOCAL"


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_every_node_that_uses_tf_follows_tf_topic(path):
    uses_tf = {"pose_sync", "rem_builder", "rem_localizer", "rem_simulator", "rviz2", "parameter_bridge"}
    uses_tf.add("rem_surveyor")
    for node in ElementTree.parse(path).iter("node"):
        remaps = {remap.get("from"): remap.get("to") for remap in node.iter("remap")}
        if node.get("exec") in uses_tf:
            assert remaps["/tf"] == "$(var tf_topic)"
        if node.get("exec") in uses_tf - {"parameter_bridge"} | {"static_transform_publisher"}:
            assert remaps["/tf_static"] == "$(var tf_topic)_static"


def test_gazebos_robot_has_the_frames_that_turtlebot3s_settings_name():
    mounts = ElementTree.parse(ROOT / "launch" / "gazebo.launch.xml").iterfind("node[@pkg='tf2_ros']")
    edges = {
        re.search(r"--frame-id (\w+) --child-frame-id (\w+)", node.get("args")).groups() for node in mounts
    }
    assert edges == {("base_footprint", "base_link"), ("base_link", "imu_link")}


def test_the_recorders_queues_match_the_publishers_and_outlast_their_history(ros, declared):
    ros.start("pose_sync")
    ros.start("rem_simulator")
    queues = yaml.safe_load((ROOT / "config" / "record_qos.yaml").read_text())
    assert queues.keys() == {"wifi/sample", "wifi/scan", "tf"}
    for topic, queue in queues.items():
        (publisher,) = ros.wait_for(lambda topic=topic: ros.node.get_publishers_info_by_topic(topic))
        offered = publisher.qos_profile
        assert (offered.reliability.name, offered.durability.name) == (
            queue["reliability"].upper(),
            queue["durability"].upper(),
        )
        assert queue["depth"] >= DEEP > declared["pose_sync"]["history"][0]
