"""`driving.py base|teleop|nav2 Twist|TwistStamped`: the ends of cmd_vel, with a TurtleBot3's QoS and rate.

The base prints when it got each command, and the speed. `nav2` drives only while it has a goal, prints how
many were cancelled, and starts rem_surveyor.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import rclpy
from geometry_msgs.msg import Twist, TwistStamped, Vector3

SPEED = 0.2


def serve_goals(node, drive):
    from std_srvs.srv import Trigger

    from support.nav2_robot import Nav2Server

    server = Nav2Server(node, SimpleNamespace(outcome="driving", go=lambda _: None, cancel=lambda: None))
    start = node.create_client(Trigger, "rem/survey/start")

    def tick():
        server.update()
        if server.is_busy:
            starter.cancel()
            drive()
        print(server.cancelled, flush=True)

    starter = node.create_timer(1.0, lambda: start.service_is_ready() and start.call_async(Trigger.Request()))
    node.create_timer(0.1, tick)


if __name__ == "__main__":
    role, kind = sys.argv[1:]
    rclpy.init(args=[])
    node, stamped = rclpy.create_node(role), kind == "TwistStamped"
    forward = Twist(linear=Vector3(x=SPEED))
    command = TwistStamped(twist=forward) if stamped else forward

    def obey(message):
        print(time.monotonic(), (message.twist if stamped else message).linear.x, flush=True)

    if role == "base":
        node.create_subscription(type(command), "cmd_vel", obey, 10)
    else:
        publisher = node.create_publisher(type(command), "cmd_vel", 10)
        if role == "nav2":
            sys.path[0] = str(Path(__file__).parents[1])
            serve_goals(node, lambda: publisher.publish(command))
        else:
            node.create_timer(0.1, lambda: publisher.publish(command))
    rclpy.spin(node)
