PYTHON ?= python3
INSTALL := venv/bin/python -m pip install --quiet -c constraints.txt

.PHONY: all lint judge clean

all: venv/.installed

venv/.installed: constraints.txt ../setup.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "espnet_lite needs Python 3.11 or newer: make -C tools PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv venv
	@echo "Installing into tools/venv. This takes a few minutes, once."
	$(INSTALL) torch==2.13.0 -e '..[asr,test]'
	touch $@

lint: venv/.lint
venv/.lint: venv/.installed
	$(INSTALL) -e '..[lint]'
	touch $@

# Distill-MOS, for judge_voice.py. Scoring needs none of the packages that it would bring.
judge: venv/.installed
	$(INSTALL) --no-deps distillmos xls-r-sqa

clean:
	rm -rf venv
