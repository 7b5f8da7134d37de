EXTENSION = append_delta
VERSION = 1.0
MODULE_big = append_delta
OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c))
DATA_built = append_delta--$(VERSION).sql
EXTRA_CLEAN = build $(OBJS:.o=.d)

PG_CPPFLAGS = -Isrc '-DPGDLLEXPORT=__attribute__((visibility("default")))'
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement -fvisibility=hidden -MMD -MP
SHLIB_LINK = -lzstd -lm
override with_llvm = no

PG_CONFIG ?= pg_config
include $(shell $(PG_CONFIG) --pgxs)
-include $(OBJS:.o=.d)

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@
