# `make` builds separate, and `make test` runs it on the test vectors.
CFLAGS ?= -O2
NEEDED = -std=c99 -Wall -Wextra -Wpedantic -fno-math-errno
SOURCES = main.c separator.c fb_runtime.c

separate: $(SOURCES) separator.h fb_runtime.h
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lm

check: check.c
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ check.c

test: separate check
	./separate < input.f32 | ./check expected.f32

clean:
	rm -f separate check

.PHONY: test clean
