/* For `make test`: the graph's C as it ships, and where each node leaves its outputs. No firmware needs it. */
#include "replay.h"

static void fb_check_site(void *s, int site);
#define @NAME@_RETURNED(site) fb_check_site(s, site)
#include "../@name@.c"

const char *const fb_check_nodes[] = {@node_names@};
const fb_check_output fb_check_outputs[] = {
@outputs@
};
const int fb_check_output_count = (int)(sizeof fb_check_outputs / sizeof *fb_check_outputs);
const int fb_check_hop_samples = @NAME@_HOP * @NAME@_CHANNELS;

@checks@

void fb_check_hop(const float *in, int first)
{
    static @name@_state fb_state;
    static float out[@NAME@_HOP * @NAME@_TALKERS];
    if (first) {
        @name@_init(&fb_state);
    }
    if (@name@_process(&fb_state, in, out)) {
        @name@_learn(&fb_state);
    }
}
