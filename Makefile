# SANITIZE=address,undefined builds into its own directory under build/.
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
CFLAGS ?= $(if $(SANITIZE),-O1,-O3) -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wvla -Wformat=2 $(if $(CI),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -DTARN_SANITIZED)
INCLUDES := -I. -I$(BUILD)/generated -Iclient/include -isystem /usr/include/postgresql -D_GNU_SOURCE
COMPILE = $(CC) -std=c11 $(INCLUDES) $(WARNINGS) $(SANITIZER) -fPIC -fvisibility=hidden -pthread \
	$(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZER) -pthread -Wl,--as-needed $(LDFLAGS)

COMMON_LIBS := -lprotobuf-c -lcrypto -ljansson -lm
CLIENT_LIBS := -lcurl -lzstd -lsnappy -llz4 -ldeflate -lz -lbrotlienc -lbrotlidec -lexpat -lcsv -lyajl
SERVER_LIBS := -lpq -levent

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

PROTOS := $(shell find proto -name '*.proto' 2>/dev/null)
GENERATED := $(PROTOS:proto/%.proto=$(BUILD)/generated/%.pb-c.c)
COMMON := $(call objects,$(call sources,common)) $(GENERATED:.c=.o)
CLIENT := $(call objects,$(call sources,$(addprefix client/,rpc store arrow parquet formats compute table)))
SERVER := $(call objects,$(filter-out server/main.c,$(call sources,server)))
CLI := $(call objects,$(call sources,client/cli))
SUPPORT := $(call objects,$(call sources,tests/support))
ARCHIVES := $(addprefix $(BUILD)/archives/,server.a client.a common.a)

.PHONY: all test clean
.SECONDARY:
all: $(BUILD)/bin/tarnd $(BUILD)/bin/tarn $(BUILD)/lib/libtarn.so

$(BUILD)/generated/%.pb-c.c: proto/%.proto
	@mkdir -p $(@D)
	protoc-c -Iproto --c_out=$(BUILD)/generated $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c | $(GENERATED)
	@$(COMPILE) -w -c $< -o $@

$(BUILD)/objects/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/archives/common.a: $(COMMON)
$(BUILD)/archives/client.a: $(CLIENT)
$(BUILD)/archives/server.a: $(SERVER)
$(BUILD)/archives/support.a: $(SUPPORT)
$(BUILD)/archives/%.a:
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/lib/libtarn.so: $(CLIENT) $(BUILD)/archives/common.a
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,-z,defs $^ $(CLIENT_LIBS) $(COMMON_LIBS) -o $@

$(BUILD)/bin/tarn: $(CLI) $(BUILD)/lib/libtarn.so
	@mkdir -p $(@D)
	@$(LINK) $(CLI) -L$(BUILD)/lib -ltarn -Wl,-rpath,'$$ORIGIN/../lib' -ljansson -o $@

$(BUILD)/bin/tarnd: $(call objects,server/main.c) $(BUILD)/archives/server.a $(BUILD)/archives/common.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(SERVER_LIBS) $(COMMON_LIBS) -o $@

# ONLY=tests/unit/common links just the tests below that path.
.SECONDEXPANSION:
$(BUILD)/tests/%: $$(call objects,$$(call sources,$$(or $$(ONLY),tests/$$*))) $(BUILD)/archives/support.a $(ARCHIVES)
	@mkdir -p $(@D)
	@$(LINK) $^ $(SERVER_LIBS) $(CLIENT_LIBS) $(COMMON_LIBS) $$(pkg-config --libs check) -o $@

test: $(BUILD)/tests/unit
	$(BUILD)/tests/unit

clean:
	rm -rf build

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
