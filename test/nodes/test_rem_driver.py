from geometry_msgs.msg import PoseArray, Twist, TwistStamped
from nav_msgs.msg import Odometry

from indoor_rem.core import Pose
from indoor_rem.messages.common import header_message, pose_message, seconds
from indoor_rem.nodes.base import make
from indoor_rem.sim.sites import open_room
from indoor_rem.survey.floor_plans import write_map_server
from support.ros import PATIENCE_S
from support.sim import odometry


def keep_sending(ros, publisher, message, until):
    """The driver's subscription is best effort, so one message may be lost."""
    ros.wait_for(lambda: until() or publisher.publish(message))


def test_it_drives_a_lap_of_a_room_that_lies_elsewhere_in_the_world_and_stops(ros, tmp_path):
    write_map_server(open_room(3, 2).plan(0), tmp_path / "room.yaml")
    commands = ros.collect(TwistStamped, "/cmd_vel")
    driver = ros.start("rem_driver", floor_plan="room.yaml", laps=1, speed=0.5, spacing=1.0, map_x=-10.0)
    truth = ros.publisher(Odometry, "/ground_truth")
    path = [Pose(-9.0, 1.0, 2.0)]

    def answered():
        return commands and seconds(commands[-1].header.stamp) == len(path) / 8

    while driver.poll() is None:
        assert len(path) < 1000
        keep_sending(
            ros, truth, odometry(len(path) / 8, path[-1]), lambda: answered() or driver.poll() is not None
        )
        path.append(
            path[-1].compose(Pose(commands[-1].twist.linear.x / 8, 0.0, commands[-1].twist.angular.z / 8))
        )
    assert driver.returncode == 0, driver.output
    ros.wait_for(lambda: commands[-1].twist == Twist())
    xs = [pose.x for pose in path]
    assert -9.8 < min(xs) < -9 < -8 < max(xs) < -7.2


def test_it_stops_a_robot_whose_pose_is_lost_and_reports_one_that_is_stuck(ros):
    commands = ros.collect(Twist, "/cmd_vel")
    driver = ros.start("rem_driver", stamped=False, truth_type="pose_array")
    truth = ros.publisher(PoseArray, "/ground_truth")
    truth.publish(PoseArray())  # as before the robot is spawned
    poses = [pose_message(make, Pose(2.0, 4.5, 0.0)), pose_message(make, Pose(50.0, 0.0))]
    keep_sending(ros, truth, PoseArray(poses=poses), lambda: commands)
    assert commands[0] != Twist()
    ros.wait_for(lambda: commands[-1] == Twist())
    later = PoseArray(header=header_message(make, 30.0), poses=poses)
    keep_sending(ros, truth, later, lambda: "stuck" in ros.diagnostics("/rem_driver").get("message", ""))
    driver.interrupt()


def test_it_refuses_a_robot_that_is_off_the_map(ros):
    driver = ros.start("rem_driver")
    keep_sending(ros, ros.publisher(Odometry, "/ground_truth"), odometry(1.0, Pose(-2.0, -0.5)), driver.poll)
    assert driver.wait(PATIENCE_S) == 1
    assert "error: the robot, at (-2.00, -0.50), is not on the map" in driver.output
