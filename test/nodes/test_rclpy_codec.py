from diagnostic_msgs.msg import DiagnosticArray
from hypothesis import given
from rclpy.serialization import deserialize_message, serialize_message

from indoor_rem.messages.scans import read_sample, sample_message
from indoor_rem.nodes.base import make
from support.examples import samples


@given(samples())
def test_any_sample_survives_the_wire(sample):
    wire = serialize_message(sample_message(make, sample))
    assert read_sample(deserialize_message(wire, DiagnosticArray)) == sample
