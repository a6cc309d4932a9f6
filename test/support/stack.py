"""Upstream's own programs, from whatever ROS 2 is sourced, with settings like a TurtleBot3's."""

import contextlib
import os
import shutil
import signal
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid

from indoor_rem.messages.common import header_message, pose_message
from indoor_rem.messages.grids import grid_message
from indoor_rem.nodes.base import latched, make
from support.stack_robot import FARTHEST_M, NEAREST_M, TurtleBot

ROOT = Path(__file__).parents[2]
RVIZ_SPREAD = (0.5, 0.26)  # metres and radians, as RViz's "2D Pose Estimate" sends them

CARTOGRAPHER_OPTIONS = {
    "map_builder": "MAP_BUILDER",
    "trajectory_builder": "TRAJECTORY_BUILDER",
    "map_frame": '"map"',
    "odom_frame": '"odom"',
    "published_frame": '"odom"',
    "tracking_frame": '"imu_link"',
    **dict.fromkeys(["use_odometry", "publish_frame_projected_to_2d"], "true"),
    **dict.fromkeys(["provide_odom_frame", "use_nav_sat", "use_landmarks"], "false"),
    **dict.fromkeys(["num_laser_scans", "num_subdivisions_per_laser_scan"], 1),
    **dict.fromkeys(["num_multi_echo_laser_scans", "num_point_clouds"], 0),
    **{f"{s}_sampling_ratio": 1 for s in ("rangefinder", "odometry", "fixed_frame_pose", "imu", "landmarks")},
    "lookup_transform_timeout_sec": 0.2,
    "pose_publish_period_sec": 0.005,
    "submap_publish_period_sec": 1,
    "trajectory_publish_period_sec": 1,
}
CARTOGRAPHER_TUNING = {
    "MAP_BUILDER.use_trajectory_builder_2d": "true",
    "TRAJECTORY_BUILDER_2D.use_imu_data": "false",
    "TRAJECTORY_BUILDER_2D.use_online_correlative_scan_matching": "true",
    "TRAJECTORY_BUILDER_2D.min_range": NEAREST_M,
    "TRAJECTORY_BUILDER_2D.max_range": FARTHEST_M,
    "TRAJECTORY_BUILDER_2D.missing_data_ray_length": 3,
    "TRAJECTORY_BUILDER_2D.motion_filter.max_angle_radians": "math.rad(0.1)",
    "POSE_GRAPH.constraint_builder.min_score": 0.65,
    "POSE_GRAPH.constraint_builder.global_localization_min_score": 0.7,
}

NAV2_COSTMAP = {
    "robot_radius": 0.1,
    "resolution": 0.05,
    "transform_tolerance": 2.0,
    "static_layer": {"plugin": "nav2_costmap_2d::StaticLayer", "map_subscribe_transient_local": True},
    "obstacle_layer": {
        "plugin": "nav2_costmap_2d::ObstacleLayer",
        "observation_sources": "scan",
        "scan": {"topic": "/scan", "data_type": "LaserScan", "clearing": True, "max_obstacle_height": 2.0},
    },
    "inflation_layer": {
        "plugin": "nav2_costmap_2d::InflationLayer",
        "inflation_radius": 0.5,
        "cost_scaling_factor": 5.0,
    },
}
NAV2_PLANNER = NAV2_COSTMAP | {
    "plugins": ["static_layer", "obstacle_layer", "inflation_layer"],
    "track_unknown_space": True,
    "planner_plugins": ["GridBased"],
    "GridBased": {"plugin": "nav2_navfn_planner::NavfnPlanner"},
}
NAV2_CONTROLLER = NAV2_COSTMAP | {
    "plugins": ["obstacle_layer", "inflation_layer"],
    "global_frame": "odom",
    "rolling_window": True,
    "width": 3,
    "height": 3,
    "controller_frequency": 20.0,
    "failure_tolerance": 0.3,
    "controller_plugins": ["FollowPath"],
    "FollowPath": {
        "plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController",
        "desired_linear_vel": 0.22,
        "lookahead_dist": 0.4,
        "rotate_to_heading_angular_vel": 1.0,
        "transform_tolerance": 2.0,
    },
}
NAV2_BEHAVIORS = {
    "behavior_plugins": ["spin", "backup", "wait"],
    "spin": {"plugin": "nav2_behaviors::Spin"},
    "backup": {"plugin": "nav2_behaviors::BackUp"},
    "wait": {"plugin": "nav2_behaviors::Wait"},
}
NAV2_NAVIGATOR = {
    "navigators": ["navigate_to_pose"],
    "navigate_to_pose": {"plugin": "nav2_bt_navigator::NavigateToPoseNavigator"},
    "default_server_timeout": 1000,
    "bt_loop_duration": 50,
}


def installed(package, path):
    """A file under a package's prefix. The test is skipped, by the package's name, if there is none."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    found = next((file for prefix in prefixes if (file := Path(prefix, path)).exists()), None)
    return found or pytest.skip(f"the sourced ROS 2 has no {package} ({path})")


def executable(package, name):
    return installed(package, f"lib/{package}/{name}")


class Stack:
    """Starts programs on the robot's clock. Their processes and logs are those of `ros`."""

    def __init__(self, ros):
        self.ros = ros
        self._robots, self._groups = [], []

    def robot(self, *site, **options):
        self._robots.append(TurtleBot(self.ros, *site, **options))
        return self._robots[-1]

    def node(self, package, name, *arguments, remap=(), **parameters):
        """As `ros2 run`. The parameters may be nested, and reach every node of the process."""
        file = self.ros.folder / f"{name}{len(self.ros.processes)}.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"use_sim_time": True} | parameters}}))
        rules = [word for rule in remap for word in ("-r", rule)]
        program = executable(package, name)
        return self.ros.run([program, *map(str, arguments), "--ros-args", "--params-file", file, *rules])

    def ros2(self, *words, **options):
        """The `ros2` command. Whatever it starts ends with the test."""
        if not shutil.which("ros2"):
            pytest.skip("no ROS 2 with the ros2 command is sourced")
        self._groups.append(self.ros.run(["ros2", *map(str, words)], start_new_session=True, **options))
        return self._groups[-1]

    def answer(self, *words):
        """What the `ros2` command prints."""
        process = self.ros2(*words)
        self.ros.wait_for(lambda: process.poll() is not None)
        return process.output

    def launch(self, name, env=None, **arguments):
        """One of our launch files, from the sourced workspace."""
        installed("indoor_rem", f"share/indoor_rem/launch/{name}.launch.xml")
        words = (
            f"{key}:={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in arguments.items()
        )
        home = {"ROS_HOME": str(self.ros.folder / "ros-home")}
        return self.ros2(
            "launch", "indoor_rem", f"{name}.launch.xml", *words, env=os.environ | home | (env or {})
        )

    def activate(self, node):
        """Bring a lifecycle node up, as Nav2's manager would."""
        from lifecycle_msgs.msg import Transition
        from lifecycle_msgs.srv import ChangeState

        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            assert self.ros.call(ChangeState, f"{node}/change_state", transition=Transition(id=step)).success

    def cartographer(self, grid=True, **tuning):
        """With `grid`, the node that publishes /map runs too."""
        lines = [f'include "{name}_builder.lua"' for name in ("map", "trajectory")]
        lines += [f"{name} = {value}" for name, value in (CARTOGRAPHER_TUNING | tuning).items()]
        lines += ["return {", *(f"  {name} = {value}," for name, value in CARTOGRAPHER_OPTIONS.items()), "}"]
        (self.ros.folder / "burger.lua").write_text("\n".join(lines))
        settings = ["-configuration_directory", self.ros.folder, "-configuration_basename", "burger.lua"]
        process = self.node("cartographer_ros", "cartographer_node", *settings)
        if grid:
            self.node("cartographer_ros", "cartographer_occupancy_grid_node", "-publish_period_sec", 2)
        self.ros.wait_for(lambda: self.ros.node.count_publishers("/submap_list"))
        return process

    def slam_toolbox(self, program="async_slam_toolbox_node", **parameters):
        settings = {"base_frame": "base_footprint", "max_laser_range": FARTHEST_M, "map_update_interval": 5.0}
        settings |= {"transform_publish_period": 0.05, "transform_timeout": 0.2}
        process = self.node("slam_toolbox", program, remap=["__node:=slam_toolbox"], **settings | parameters)
        if os.environ.get("ROS_DISTRO") != "humble":  # where it is no lifecycle node
            self.activate("/slam_toolbox")
        return process

    def amcl(self, plan, **parameters):
        """Localizes in `plan`, which is published as /map, once `initial_pose` has been called."""
        process = self.node("nav2_amcl", "amcl", **{"transform_tolerance": 0.5} | parameters)
        maps = self.ros.node.create_publisher(OccupancyGrid, "/map", latched())
        maps.publish(grid_message(make, plan, 0.0, "map"))
        self.activate("/amcl")
        self.ros.wait_for(lambda: "Received a" in process.output)
        self._initial_poses = self.ros.publisher(PoseWithCovarianceStamped, "/initialpose", 1)
        self.ros.spin(2)  # AMCL's side is best effort, and must have found us too
        return process

    def nav2(self):
        """Nav2's navigator with its default tree, on whatever publishes /map. It sends /cmd_vel as Twist."""
        servers = [
            ("nav2_planner", "planner_server", NAV2_PLANNER),
            ("nav2_controller", "controller_server", NAV2_CONTROLLER),
            ("nav2_behaviors", "behavior_server", NAV2_BEHAVIORS),
            ("nav2_bt_navigator", "bt_navigator", NAV2_NAVIGATOR),
        ]
        for package, name, parameters in servers:
            self.node(package, name, enable_stamped_cmd_vel=False, **parameters)
        for _, name, _ in servers:
            self.activate(f"/{name}")

    def initial_pose(self, pose, spread=RVIZ_SPREAD):
        stamp = self._robots[-1].stamp if self._robots else 0.0
        message = PoseWithCovarianceStamped(header=header_message(make, stamp, "map"))
        message.pose.pose = pose_message(make, pose)
        message.pose.covariance[[0, 7, 35]] = spread[0] ** 2, spread[0] ** 2, spread[1] ** 2
        self._initial_poses.publish(message)

    def service(self, name):
        """The class of a service such as "slam_toolbox/SerializePoseGraph"."""
        package, service = name.split("/")
        installed(package, f"share/{package}")
        return getattr(import_module(f"{package}.srv"), service)

    def close(self):
        for process in self._groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for robot in self._robots:
            robot.close()
