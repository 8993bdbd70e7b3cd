@about@
#ifndef @NAME@_H
#define @NAME@_H

#include "fb_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#define @NAME@_RATE @rate@ /* samples a second */
#define @NAME@_HOP @hop@ /* samples of each channel in one call */
#define @NAME@_MICROPHONES @microphones@
#define @NAME@_TALKERS @talkers@
#define @NAME@_LAG @lag@ /* the output begins with this many zeros */
#define @NAME@_BLOCK_HOPS @block_hops@ /* calls from one learning pass to the next */

/* All the memory that it uses, apart from the stack: @state_bytes@ bytes. The members are private. */
typedef struct {
    volatile int phase;
    int hops;
@members@
} @name@_state;

/* Call it once, before the others. */
void @name@_init(@name@_state *s);

/* One hop of interleaved microphones to one of interleaved talkers, with full scale at 1.
 * It returns nonzero when a learning pass has become due. */
int @name@_process(@name@_state *s, const float *in, float *out);

/* Runs the pass that is due, if any. Another task may call @name@_process meanwhile, on any core. */
void @name@_learn(@name@_state *s);

#ifdef __cplusplus
}
#endif

#endif
