@about@
#ifndef @NAME@_H
#define @NAME@_H

#include <stddef.h>
#include <stdint.h>

#include "fb_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#define @NAME@_RATE @rate@ /* samples a second */
#define @NAME@_HOP @hop@ /* samples of each channel in one call */
#define @NAME@_MICROPHONES @microphones@
#define @NAME@_PLAYBACK @playback@ /* if 1, what the loudspeaker plays follows the microphones as a last channel */
#define @NAME@_CHANNELS (@NAME@_MICROPHONES + @NAME@_PLAYBACK)
#define @NAME@_TALKERS @talkers@
#define @NAME@_LAG @lag@ /* the output begins with this many zeros */
#define @NAME@_SPEAKING @speaking@ /* if 1, it tells who speaks, and from where */
#define @NAME@_BLOCK_HOPS @block_hops@ /* calls from one learning pass to the next */

/* All the memory that it uses, apart from the stack: @state_bytes@ bytes. The members are private. */
typedef struct {
    volatile int phase;
    int hops;
#if @NAME@_SPEAKING
    int active[@NAME@_TALKERS];
    float azimuth[@NAME@_TALKERS];
#endif
@members@
} @name@_state;

/* Call it once, before the others. */
void @name@_init(@name@_state *s);

/* One hop of interleaved channels to one of interleaved talkers, with full scale at 1.
 * It returns nonzero when a learning pass has become due. */
int @name@_process(@name@_state *s, const float *in, float *out);

/* Runs the pass that is due, if any. Another task may call @name@_process meanwhile, on any core. */
void @name@_learn(@name@_state *s);

#if @NAME@_SPEAKING
/* Whether an output, counted from 0, holds speech in the newest frame. Ask from the task that processes. */
int @name@_active(const @name@_state *s, int talker);

/* Where that speech comes from, in degrees: 0 is the array's +y, and 90 its +x. NaN if that is not known. */
float @name@_azimuth(const @name@_state *s, int talker);
#endif

/* ---- The same for 16-bit blocks of any size ---- */

#define @NAME@_PCM_LAG (@NAME@_LAG + @NAME@_HOP) /* a hop must be gathered first */

/* It takes the place of a @name@_state. Pass its `state` to the functions above; the rest is private. */
typedef struct {
    @name@_state state;
    void (*due)(@name@_state *s);
    int gathered;
    float in[@NAME@_HOP * @NAME@_CHANNELS], out[@NAME@_HOP * @NAME@_TALKERS];
} @name@_pcm;

/* `due` is called whenever a pass has become due. Give a function that wakes the learning task, or
 * @name@_learn itself: then the sound is the same to the last bit, however it is cut into blocks. */
void @name@_pcm_init(@name@_pcm *p, void (*due)(@name@_state *s));

/* `count` samples of each channel to as many of each talker, both interleaved. The output saturates. */
void @name@_pcm_process(@name@_pcm *p, const int16_t *in, int16_t *out, size_t count);

#ifdef __cplusplus
}
#endif

#endif
