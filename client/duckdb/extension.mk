# `make duckdb` builds DuckDB's extension, with libtarn linked into it.
# DUCKDB_INCLUDE is a directory with duckdb.h and duckdb_extension.h, by default fetched with npm.
DUCKDB_RELEASE := 1.4.4
DUCKDB_SHA256 := 5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed
DUCKDB_FETCHED := $(CACHE)/duckdb-$(DUCKDB_RELEASE)
DUCKDB_INCLUDE ?= $(DUCKDB_FETCHED)
DUCKDB_SOURCES := $(call sources,client/duckdb)
DUCKDB_PLATFORM = linux_$(subst aarch64,arm64,$(subst x86_64,amd64,$(shell uname -m)))

.PHONY: duckdb
duckdb: $(BUILD)/lib/tarn.duckdb_extension

$(call objects,$(DUCKDB_SOURCES)) $(DUCKDB_SOURCES:%.c=$(BUILD)/lint/%.tidy): \
	| $(DUCKDB_INCLUDE)/duckdb_extension.h
$(BUILD)/objects/client/duckdb/%: private INCLUDES += -isystem $(DUCKDB_INCLUDE)
$(BUILD)/lint/client/duckdb/%: private INCLUDES += -isystem $(DUCKDB_INCLUDE)

$(DUCKDB_FETCHED)/duckdb_extension.h:
	@deploy/install-duckdb-headers.sh "$(CACHE)" $(DUCKDB_RELEASE) $(DUCKDB_SHA256)

# DuckDB reads the last 512 bytes: eight fields of 32, then a signature, which is left empty.
$(BUILD)/lib/tarn.duckdb_extension: $(call objects,$(DUCKDB_SOURCES)) $(BUILD)/archives/client.a \
		$(BUILD)/archives/common.a
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,-z,defs,--exclude-libs,ALL $^ $(CLIENT_LIBS) $(COMMON_LIBS) -o $@
	@printf '%-32s%-32s%-32s%-32s%-32s%-32s%-32s%-32s%256s' '' '' '' C_STRUCT v$(VERSION) v1.2.0 \
		$(DUCKDB_PLATFORM) 4 '' | tr ' ' '\000' >>$@
