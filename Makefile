EXTENSION = append_delta
EXTVERSION = 1.0
MODULE_big = append_delta
SOURCES = $(sort $(wildcard src/*.c src/*/*.c))
OBJS = $(SOURCES:%.c=$(BUILD)/%.o)
DATA_built = append_delta--$(EXTVERSION).sql
EXTRA_CLEAN = build

PG_CPPFLAGS = -Isrc '-DPGDLLEXPORT=__attribute__((visibility("default")))'
# The kernels need -O3 to be vectorised, and must round alike under every instruction set.
PG_CFLAGS = -std=gnu11 -O3 -ffp-contract=off -Wno-declaration-after-statement -fvisibility=hidden
SHLIB_LINK = -lzstd -lm
override with_llvm = no

# Each server version has its own objects, so changing PG_CONFIG needs no "make clean".
PG_CONFIG ?= pg_config
BUILD := build/pg$(shell $(PG_CONFIG) --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
-include $(OBJS:.o=.d)

# A binary distribution may name the compiler of the machine that built it, and a warning that
# only the newest compilers know.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# The headers of a server that was built on an old glibc ask for a file that newer ones lack.
override CPPFLAGS += -idirafter build/include
build/include/xlocale.h:
	@mkdir -p $(@D)
	@echo '#include <locale.h>' > $@

$(BUILD)/%.o: %.c | build/include/xlocale.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# Links again when the set of objects changes, though none of them may be newer than the library.
$(shlib): build/objects
build/objects: FORCE
	@mkdir -p $(@D)
	@echo $(OBJS) | cmp -s - $@ || echo $(OBJS) > $@

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@

-include $(wildcard test/unit/*.mk test/fuzz/*.mk)

.PHONY: FORCE
