# `make` builds separate. `make test` checks each node against Python, and then the whole.
CFLAGS ?= -O2
NEEDED = -std=c99 -Wall -Wextra -Wpedantic -fno-math-errno
GRAPH = @name@.c @name@.h @runtime@ fb_runtime.h

separate: main.c $(GRAPH)
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ main.c @name@.c @runtime@ -lm

check_nodes: nodes/replay.c nodes/replay.h nodes/outputs.c $(GRAPH)
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ nodes/replay.c nodes/outputs.c @runtime@ -lm

check: check.c
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ check.c

test: test-nodes separate check
	./separate < input.f32 | ./check expected.f32

test-nodes: check_nodes
	./check_nodes nodes/recorded.f32

clean:
	rm -f separate check check_nodes

.PHONY: test test-nodes clean
