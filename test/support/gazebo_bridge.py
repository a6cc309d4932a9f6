"""A program that stands in for ros_gz_bridge's parameter_bridge, which has no wheel or conda-forge package.

It reads the same `config_file`, and converts the fields that this package uses as the real one does.
"""

from importlib import import_module
from pathlib import Path

import yaml
from gz.transport14 import Node, SubscribeOptions

from indoor_rem.nodes.base import RemNode, make, message_class, run

CLOCKS_A_SECOND = 20  # a paused world repeats its time faster than Python can pass it on


def fields(message, names):
    return {name: getattr(message, name) for name in names}


def label(header, key):
    return next(entry.value[0] for entry in header.data if entry.key == key)


def stamp(time):
    return make("builtin_interfaces/Time", sec=time.sec, nanosec=time.nsec)


def header(gz, frame=None):
    frame = label(gz.header, "frame_id") if frame is None else frame
    return make("std_msgs/Header", stamp=stamp(gz.header.stamp), frame_id=frame)


def rotation(gz):
    return make("geometry_msgs/Quaternion", **fields(gz.orientation, "xyzw"))


def pose(gz):
    position = make("geometry_msgs/Point", **fields(gz.position, "xyz"))
    return make("geometry_msgs/Pose", position=position, orientation=rotation(gz))


def transform(gz):
    translation = make("geometry_msgs/Vector3", **fields(gz.position, "xyz"))
    motion = make("geometry_msgs/Transform", translation=translation, rotation=rotation(gz))
    return make("geometry_msgs/TransformStamped", **framed(gz), transform=motion)


def framed(gz):
    return {"header": header(gz), "child_frame_id": label(gz.header, "child_frame_id")}


# The fields of the ROS message, by the two types.
TO_ROS = {
    ("rosgraph_msgs/Clock", "Clock"): lambda gz: {"clock": stamp(gz.sim)},
    ("tf2_msgs/TFMessage", "Pose_V"): lambda gz: {"transforms": [transform(each) for each in gz.pose]},
    ("geometry_msgs/PoseArray", "Pose_V"): lambda gz: {
        "header": header(gz, ""),
        "poses": [pose(each) for each in gz.pose],
    },
    ("nav_msgs/Odometry", "Odometry"): lambda gz: {
        **framed(gz),
        "pose": make("geometry_msgs/PoseWithCovariance", pose=pose(gz.pose)),
    },
    ("sensor_msgs/LaserScan", "LaserScan"): lambda gz: {
        **fields(gz, ["angle_min", "angle_max", "range_min", "range_max"]),
        "header": header(gz, gz.frame),
        "angle_increment": gz.angle_step,
        "ranges": list(gz.ranges),
    },
}
TO_GAZEBO = {
    ("geometry_msgs/TwistStamped", "Twist"): lambda ros: {
        "linear": fields(ros.twist.linear, "xyz"),
        "angular": fields(ros.twist.angular, "xyz"),
    }
}


class Bridge(RemNode):
    def __init__(self):
        super().__init__("ros_gz_bridge")
        self.gazebo = Node()
        for entry in yaml.safe_load(Path(self.parameter("config_file", "", "The topics")).read_text()):
            types = (
                entry["ros_type_name"].replace("/msg/", "/"),
                entry["gz_type_name"].removeprefix("gz.msgs."),
            )
            gz_class = getattr(import_module(f"gz.msgs11.{types[1].lower()}_pb2"), types[1])
            {"GZ_TO_ROS": self.to_ros, "ROS_TO_GZ": self.to_gazebo}[entry["direction"]](
                entry, types, gz_class
            )

    def to_gazebo(self, entry, types, gz_class):
        publisher, convert = self.gazebo.advertise(entry["gz_topic_name"], gz_class), TO_GAZEBO[types]
        topic = entry["ros_topic_name"]
        self.create_subscription(
            message_class(types[0]), topic, lambda ros: publisher.publish(gz_class(**convert(ros))), 10
        )

    def to_ros(self, entry, types, gz_class):
        topic, convert, options = entry["gz_topic_name"], TO_ROS[types], SubscribeOptions()
        depth = entry.get("publisher_queue", 10)
        publisher = self.create_publisher(message_class(types[0]), entry["ros_topic_name"], depth)
        if types[1] == "Clock":
            options.msgs_per_sec = CLOCKS_A_SECOND

        def forward(gz):
            if not self.finished:
                publisher.publish(make(types[0], **convert(gz)))

        def follow_demand():
            wanted = not entry.get("lazy") or publisher.get_subscription_count()
            if wanted and topic not in self.gazebo.subscribed_topics():
                self.gazebo.subscribe(gz_class, topic, forward, options)
            elif not wanted and topic in self.gazebo.subscribed_topics():
                self.gazebo.unsubscribe(topic)

        self.every(0.5, follow_demand)

    def close(self):
        self.finished = True


if __name__ == "__main__":
    run(Bridge)
