import os
import re
import sys
from pathlib import Path

import pytest

from indoor_rem.wifi.radio import BACKENDS, open_radio
from support.radio_lab import RadioLab, Sampling, sh

if "WIFI_GUEST" not in os.environ:
    pytest.exit("these tests change the machine's radios and files: run them with `make test-wifi`", 1)


def keep_in_memory(path):
    """Touching a file, or a link on the way to it, copies it into the guest."""
    for step in [*reversed(path.parents), path]:
        if step.is_symlink() or step == path:
            os.utime(step, follow_symlinks=False)
        if step.is_symlink():
            keep_in_memory(step.parent / step.readlink())


@pytest.fixture(scope="session")
def radios():
    # Let an ordinary user reach Python and this project. The host's files stay as they are.
    for path in (Path(sys.executable).resolve(), Path(sys.executable), Path(__file__)):
        for folder in path.parents:
            folder.chmod(folder.stat().st_mode | 0o005)
    # The guest's clock races while it waits for a file of the host, so fetch what timed steps need now.
    libraries = sh("ldd /bin/sh $(which ip iw iwconfig wpa_cli hostapd wpa_supplicant)")
    for path in {"/etc/ld.so.cache", *re.findall(r"/[^\s:]+", libraries)}:
        keep_in_memory(Path(path))
    for backend in BACKENDS:
        open_radio(backend).interfaces()
    for library in set(re.findall(r"/\S+\.so\S*", Path("/proc/self/maps").read_text())):
        Path(library).read_bytes()
    return RadioLab()


@pytest.fixture
def lab(radios):
    radios.reset()
    return radios


@pytest.fixture
def sampling(lab):
    """`sampling(backend, user, **settings)` starts a sampler."""
    started = []

    def start(*arguments, **settings):
        started.append(Sampling(*arguments, **settings))
        return started[-1]

    yield start
    for each in started:
        each.sampler.close()
