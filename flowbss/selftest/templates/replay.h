/* Between replay.c, which reads Python's outputs, and outputs.c, which knows where C has its own. */
#ifndef FB_REPLAY_H
#define FB_REPLAY_H

typedef struct {
    int node;
    const char *name;
} fb_check_output;

extern const char *const fb_check_nodes[];
extern const fb_check_output fb_check_outputs[];
extern const int fb_check_output_count, fb_check_hop_samples;

/* Runs one hop, and the pass that it makes due. */
void fb_check_hop(const float *in, int first);

void fb_check_open(int output, int size); /* C has given this output, of so many floats. */
void fb_check_compare(float found);       /* C's next float of it. */
float fb_check_next(void);                /* Python's next float of it. */
void fb_check_skip(int output);           /* C has no need of this output here. */

#endif
