"""The laptop drives the robot, and the link between them is cut."""

import sys

import pytest
from nodes.faults.test_lost_link import network  # noqa: F401

from support import driving

pytestmark = pytest.mark.faults


@pytest.mark.parametrize("kind", ["Twist", "TwistStamped"])
def test_the_robot_stops_when_the_link_is_cut_and_drives_on_when_it_returns(ros, network, kind):  # noqa: F811
    robot, laptop, set_link = network
    base = robot.run([sys.executable, driving.__file__, "base", kind])
    robot.start("rssi_sampler", interface="absent0")
    teleop = laptop.run([sys.executable, driving.__file__, "teleop", kind])

    def commands():
        """When the base got each, and its speed."""
        return [tuple(map(float, line.split())) for line in base.output.split("\n")[:-1]]

    def speed():
        return commands()[-1][1] if commands() else None

    for _ in range(2):
        count = len(commands())
        ros.wait_for(lambda: len(commands()) > count + 30 and speed() == driving.SPEED)  # noqa: B023
        set_link(False)
        ros.wait_for(lambda: speed() == 0, seconds=5)
        ros.spin(3)
        (driven_at, driven), (stopped_at, stopped) = commands()[-2:]
        assert (driven, stopped) == (driving.SPEED, 0)
        assert stopped_at - driven_at > 0.3
        print(f"stopped after {stopped_at - driven_at:.2f} s")
        set_link(True)

    ros.wait_for(lambda: speed() == driving.SPEED)
    ros.spin(1)
    teleop.kill()
    ros.wait_for(lambda: speed() == 0, seconds=5)


def test_a_surveying_robot_stops_when_the_link_is_cut_and_its_goal_is_cancelled(ros, network):  # noqa: F811
    robot, laptop, set_link = network
    base = robot.run([sys.executable, driving.__file__, "base", "Twist"])
    robot.start("cmd_vel_guard")
    robot.start("rem_simulator", speed=0.01)  # the pose, the map and the scans
    robot.start("pose_sync", backup=ros.folder / "robot.rem")
    laptop.start("rem_surveyor")
    nav2 = laptop.run([sys.executable, driving.__file__, "nav2", "Twist"])

    def speeds():
        return [float(line.split()[1]) for line in base.output.split("\n")[:-1]]

    def cancelled():
        return int(nav2.output.split("\n")[-2])

    ros.wait_for(lambda: speeds()[-10:] == [driving.SPEED] * 10)
    before = cancelled()
    set_link(False)
    ros.wait_for(lambda: speeds()[-1] == 0, seconds=5)
    ros.wait_for(lambda: cancelled() > before, seconds=10)
    assert speeds()[-1] == 0
    count = len(speeds())
    set_link(True)
    ros.wait_for(lambda: len(speeds()) > count + 30 and speeds()[-1] == driving.SPEED)
