# `make python` puts the tarnlake package in $(BUILD)/python. libtarn is linked into its extension,
# so that the package never meets a library of another version.
PYTHON ?= python3
PYTHON_PACKAGE := $(BUILD)/python/tarnlake
PYTHON_NATIVE := $(call objects,$(call sources,client/python/native))
PYTHON_FILES := $(patsubst client/python/tarnlake/%,$(PYTHON_PACKAGE)/%, \
	$(wildcard $(addprefix client/python/tarnlake/,*.py */*.py */*.java *.pyi py.typed)))
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

.PHONY: python
python: $(PYTHON_FILES) $(PYTHON_PACKAGE)/_native.abi3.so

$(BUILD)/objects/client/python/%: private INCLUDES += -isystem $(PYTHON_INCLUDE)
$(BUILD)/lint/client/python/%: private INCLUDES += -isystem $(PYTHON_INCLUDE)

$(PYTHON_FILES): $(PYTHON_PACKAGE)/%: client/python/tarnlake/%
	@install -D -m 644 $< $@

$(PYTHON_PACKAGE)/_native.abi3.so: $(PYTHON_NATIVE) $(BUILD)/archives/client.a $(BUILD)/archives/common.a
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,--exclude-libs,ALL $^ $(CLIENT_LIBS) $(COMMON_LIBS) -o $@
