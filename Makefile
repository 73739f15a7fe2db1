PYTHON ?= python3
OUT ?= results/$(shell date +%Y%m%d-%H%M%S)
JETPACK ?= 6
SHARED ?= ../shared
NETWORKS ?= detector encoder fusion patches
TORCH := torch==2.14.1 torchvision==0.29.1
# On a Jetson, TensorRT comes from JetPack's system packages.
VENV_OPTIONS := $(if $(wildcard /etc/nv_tegra_release),--system-site-packages)
# The shell reads these from its environment, so that any file name is safe.
override VIDEO := $(value VIDEO)
export VIDEO OUT SHARED PACKAGES

# Each file stays in one process, with its fixtures.
PYTEST := pytest -n 2 --dist loadfile
# These start the real service or send whole videos through the real models, which takes minutes.
LONG := $(addprefix tests/,release device cli test_accuracy.py inference/test_tensorrt.py qa/test_pairs.py qa/test_labelling.py \
	reid/test_conditions.py reid/test_layouts.py video/test_hospital.py \
	$(addprefix tower/test_,$(addsuffix .py,crashes lifecycle live records safety_rules soak stress)))
# The other folders need torch or root.
QUICK := $(addprefix --ignore ,$(LONG) tests/training tests/figures tests/deploy)

.PHONY: demo test soak test-long test-train test-kit test-arm64 test-pinned lint kit bundle accuracy heads

demo: .venv/installed
ifeq ($(VIDEO),)
	.venv/bin/polyp-reid demo --out "$$OUT"
else
	.venv/bin/polyp-reid run --video --out "$$OUT" -- "$$VIDEO"
endif

test: .venv/installed-test
	.venv/bin/$(PYTEST) $(QUICK)

soak: .venv/installed-test
	PROCEDURES=12 .venv/bin/pytest -s tests/tower/test_soak.py

test-long: .venv/installed-test
	.venv/bin/$(PYTEST) $(LONG)

test-train: .venv-train/installed
	.venv-train/bin/pytest tests/training tests/figures

# These two install into a fresh Debian image. They need root and debootstrap, and the second qemu-user-static.
test-kit: .venv/installed-test
	.venv/bin/pytest tests/deploy

test-arm64: .venv/installed-test
	IMAGE=arm64 .venv/bin/pytest tests/deploy -k finds_the_polyp

# With the versions that a kit holds: make test-pinned PYTHON=python3.10, and PYTHON=python3.12.
test-pinned: VENV = .venv-$(notdir $(PYTHON))
test-pinned:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint deploy/versions.txt --editable '.[test,tower]'
	$(VENV)/bin/$(PYTEST) $(addprefix --ignore tests/,training figures deploy release)

kit: .venv/installed
	.venv/bin/polyp-reid kit --jetpack $(JETPACK) $(if $(PACKAGES),--packages "$$PACKAGES") --out build/kit-jetpack$(JETPACK)

# In the training venv, where mypy can see torch's types.
lint: .venv-train/installed
	.venv-train/bin/ruff check .
	.venv-train/bin/ruff format --check .
	.venv-train/bin/mypy
	.venv-train/bin/lint-imports
	shellcheck .ci/run deploy/system/usr/local/bin/* tests/deploy/*.sh tests/standins/gpu/nvcc

# Training goes on from its checkpoints. Delete build/trained to train afresh, or build/bundle to calibrate afresh.
bundle: build/trained/report.html
	.venv-train/bin/polyp-reid calibrate build/trained --recipe calibration/recipe.yaml \
		$(foreach set,tinted neighbours,--pairs "$$SHARED/data/colon/dev/pairs-$(set)/pairs.csv") \
		--card engines/MODEL_CARD.md --out build/bundle

# NETWORKS="fusion patches" trains those alone, and takes the others from engines/.
FOR_THE_DETECTOR = --boxes "$$SHARED/data/colon/train/boxes.json"
build/trained/report.html: | .venv-train/installed
	.venv-train/bin/polyp-reid train "$$SHARED/data/colon/train/boxes.json" --recipe calibration/recipe.yaml \
		--backbone mobilenetv4_conv_small.e2400_r224_in1k $(addprefix --network ,$(NETWORKS)) \
		$(if $(filter detector,$(NETWORKS)),$(FOR_THE_DETECTOR)) --out build/trained

accuracy: .venv/installed
	.venv/bin/python -m calibration.measure "$$SHARED" build/stitched > calibration/accuracy.new
	mv calibration/accuracy.new calibration/accuracy.json

heads: .venv-train/installed
	.venv-train/bin/polyp-reid figures train "$$SHARED/data/figures" --out build/heads
	.venv-train/bin/python -m calibration.figures "$$SHARED/data/figures" --heads build/heads > build/figures.json

.venv/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	.venv/bin/pip install --quiet --editable '.[test]'
	touch $@

.venv/installed-tower: .venv/installed
	.venv/bin/pip install --quiet --editable '.[tower]'
	touch $@

.venv-train/installed: pyproject.toml
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/pip install --quiet $(TORCH) --editable '.[figures,lint]' pytest playwright
	touch $@
