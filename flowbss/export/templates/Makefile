# `make` builds separate. `make test` checks each node against Python, and then the whole.
# To check a vendor's FFT too: make clean test FFT='my_fft.c ...'
CFLAGS ?= -O2
NEEDED = -std=c99 -Wall -Wextra -Wpedantic -fno-math-errno
FFT ?=
NEEDED += $(if $(FFT),-DFB_VENDOR_FFT)
GRAPH = @name@.c @name@.h @runtime@ fb_runtime.h

separate: main.c $(GRAPH)
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ main.c @name@.c @runtime@ $(FFT) -lm

check_nodes: nodes/replay.c nodes/replay.h nodes/outputs.c $(GRAPH)
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ nodes/replay.c nodes/outputs.c @runtime@ $(FFT) -lm

check_blocks: nodes/blocks.c $(GRAPH)
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ nodes/blocks.c @name@.c @runtime@ $(FFT) -lm

check: check.c
	$(CC) $(NEEDED) $(CFLAGS) $(LDFLAGS) -o $@ check.c

test: test-nodes test-blocks separate check
	./separate < input.f32 | ./check expected.f32

test-nodes: check_nodes
	./check_nodes nodes/recorded.f32

test-blocks: check_blocks
	./check_blocks input.f32 nodes/speaking.f32

clean:
	rm -f separate check check_nodes check_blocks

.PHONY: test test-nodes test-blocks clean
