# ONNX Runtime has no build for Python 3.15 yet. Chainer needs NumPy 1, which has none after 3.12.
VERSION := $(file < ../.python-version)
PYTHON ?= python$(VERSION)
OLDEST_PYTHON ?= python3.12
INSTALL := venv/bin/python -m pip install --quiet -c constraints.txt

.PHONY: all lint judge chainer bench clean

all: venv/.installed

venv/.installed: constraints.txt ../setup.py
	@$(PYTHON) -c "" || { echo "tools/venv needs Python $(VERSION). Install it, or name it: make -C tools PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv venv || { $(PYTHON) -m venv --clear --without-pip venv && $(PYTHON) -m pip --python venv install --quiet pip; }
	@echo "Installing into tools/venv. This takes a few minutes, once."
	$(INSTALL) -e '..[asr,mandarin,test]'
	touch $@

lint: venv/.lint
venv/.lint: venv/.installed
	$(INSTALL) -e '..[lint]'
	touch $@

# Distill-MOS, for judge_voice.py. Scoring needs none of the packages that it would bring.
judge: venv/.installed
	$(INSTALL) --no-deps distillmos xls-r-sqa

# Chainer's environment, which also has the oldest Python, NumPy and torch that setup.py admits.
chainer: venv-chainer/.installed
venv-chainer/.installed: ../setup.py
	$(OLDEST_PYTHON) -m venv venv-chainer
	venv-chainer/bin/python -m pip install --quiet numpy==1.26.4 'setuptools<80' wheel
	venv-chainer/bin/python -m pip install --quiet --no-build-isolation torch==2.11 '..[chainer]'
	venv-chainer/bin/python -m pip uninstall --quiet --yes espnet_lite  # the tests bring the checkout's own
	touch $@

# The peers of `make bench` have an environment of their own, which borrows torch and espnet_lite from venv.
bench: venv-bench/.installed
venv-bench/.installed: venv/.installed bench/peers.txt
	venv/bin/python -m venv venv-bench
	venv-bench/bin/python -m pip install --quiet -r bench/peers.txt
	venv-bench/bin/python -m pip install --quiet --no-deps espnet==202511 torch_complex==0.4.4
	venv/bin/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$(venv-bench/bin/python -c 'import site; print(site.getsitepackages()[0])')/borrowed.pth"
	touch $@

clean:
	rm -rf venv venv-chainer venv-bench
