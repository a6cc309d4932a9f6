# A sourced ROS 2 is used if there is one; otherwise, on x86-64 Linux, ROS 2 Jazzy from pinned wheels.
PYTHON ?= python3
VENV := .venv$(if $(ROS_DISTRO),-$(ROS_DISTRO))
BIN := $(VENV)/bin
PYTEST = tools/isolated $(BIN)/python -m pytest
IN_PARALLEL = -n 2 --dist loadfile
export OMP_NUM_THREADS = 1
export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test test-stack test-faults test-wifi test-gazebo test-oldest bench

demo: $(VENV)/ready
	tools/isolated $(BIN)/indoor-rem demo -o demo-output

test: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) $(IN_PARALLEL)

test-faults: $(VENV)/ready
	$(PYTEST) -m faults

test-wifi: $(VENV)/ready .venv-oldest/ready
	tools/install-wifi-stack
	$(PYTEST) -m wifi

test-gazebo:
	tools/install-gazebo
	tools/isolated .venv-gazebo/bin/python -m pytest -m gazebo test/gazebo

test-stack: $(VENV)/ready
	$(PYTEST) -m stack test/stack

test-oldest: .venv-oldest/ready
	tools/isolated .venv-oldest/bin/python -m pytest $(IN_PARALLEL)

bench: $(VENV)/ready
	@set -e; for script in benchmarks/[a-z]*.py; do tools/isolated $(BIN)/python $$script; done

$(VENV)/ready: setup.py tools/ros-wheels.txt tools/install-ros-wheels
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
	$(BIN)/pip install --quiet -e '.[test,dev]'
ifndef ROS_DISTRO
ifeq ($(shell uname -sm),Linux x86_64)
	tools/install-ros-wheels $(VENV)
endif
endif
	touch $@

.venv-oldest/ready: setup.py tools/ros-wheels.txt tools/install-ros-wheels tools/oldest.txt
	test -d .cache/python3.10 || micromamba create --quiet --yes -p $(CURDIR)/.cache/python3.10 -c conda-forge python=3.10
	.cache/python3.10/bin/python -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet -c tools/oldest.txt -e '.[test]'
	PIP_CONSTRAINT=$(CURDIR)/tools/oldest.txt tools/install-ros-wheels .venv-oldest
	touch $@
