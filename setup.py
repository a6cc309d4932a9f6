from glob import glob

from setuptools import find_packages, setup

NODES = [
    "rssi_sampler",
    "pose_sync",
    "rem_builder",
    "rem_localizer",
    "rem_simulator",
    "rem_driver",
    "rem_surveyor",
    "cartographer_path",
    "cmd_vel_guard",
]

setup(
    name="indoor_rem",
    version="0.1.0",
    description="Live Wi-Fi radio environment maps and RSSI localization for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["indoor_rem*"]),
    package_data={"indoor_rem": ["py.typed"], "indoor_rem.report": ["page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/indoor_rem"]),
        ("share/indoor_rem", ["package.xml"]),
        *((f"share/indoor_rem/{name}", glob(f"{name}/*.*")) for name in ("launch", "config", "worlds")),
    ],
    install_requires=[
        "click>=8.0",
        "jinja2>=3.0",
        "joblib>=0.17",
        "lz4>=3.1",
        "matplotlib>=3.5",
        "numpy>=1.21",
        "pandas>=1.3",
        "pillow>=9.0",
        "pyroute2>=0.6.4; sys_platform == 'linux'",
        "pyyaml>=5.4",
        "rosbags>=0.10.11",
        "scikit-learn>=1.0.2",
        "scipy>=1.8",
        "tqdm>=4.57",
        "zstandard>=0.17",
    ],
    extras_require={
        "test": ["hypothesis", "pytest", "pytest-xdist"],
        "dev": ["mypy", "ruff", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "indoor-rem = indoor_rem.cli.main:main",
            *(f"{node} = indoor_rem.nodes.{node}:main" for node in NODES),
        ]
    },
)
