from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from indoor_rem.core import Reading
from indoor_rem.wifi.schedule import ChannelSchedule
from support.scripted_kernel import CHANNELS


def heard_on(channels, ssid="other"):
    return [Reading("ap", -60, ssid, channel) for channel in channels]


def visits(schedule, scans):
    return Counter(channel for _ in range(scans) for channel in schedule.next(CHANNELS, 3))


def test_the_usual_channels_come_first():
    assert ChannelSchedule().next(CHANNELS, 3) == (2412, 2437, 2462)


def test_channels_in_use_get_most_visits_and_the_robots_network_the_most():
    schedule = ChannelSchedule()
    own, others = [2412, 5180], [2437, 2462, 5500, 5745]
    schedule.connected(heard_on(own[:1], "lab"))
    schedule.heard(heard_on(own, "lab") + heard_on(others))
    visits(schedule, 20)
    counts = visits(schedule, 100)
    assert sum(counts[channel] for channel in own + others) == 200
    assert min(counts[channel] for channel in own) > 1.5 * max(counts[channel] for channel in others)
    assert set(counts) == set(CHANNELS)


@given(st.sets(st.sampled_from(CHANNELS), min_size=1), st.sets(st.sampled_from(CHANNELS)), st.integers(1, 12))
def test_every_permitted_channel_keeps_getting_turns_and_no_other(permitted, in_use, count):
    schedule = ChannelSchedule()
    schedule.heard(heard_on(in_use))
    for _ in range(2):
        batches = [schedule.next(sorted(permitted), count) for _ in range(3 * len(permitted) // count + 2)]
        assert {len(set(batch)) for batch in batches} == {min(count, len(permitted))}
        assert set().union(*batches) == permitted
