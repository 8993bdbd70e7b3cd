@about@
@renames@#include "@name@.h"

/* Define @NAME@_ENTER to time the nodes. It gets a node's number before that runs, and -1 after. */
@numbers@
#ifndef @NAME@_ENTER
#define @NAME@_ENTER(node) ((void)0)
#endif

/* `make test` defines it, to check what a node has returned. */
#ifndef @NAME@_RETURNED
#define @NAME@_RETURNED(site) ((void)0)
#endif

/* Whoever reads the phase also sees all that was written before it was set. Without GCC's built-ins, define
 * @NAME@_BARRIER() so that no access to memory moves across it, as __DMB() on a Cortex-M. */
#ifdef @NAME@_BARRIER
static int phase_of(@name@_state *s)
{
    const int phase = s->phase;
    @NAME@_BARRIER();
    return phase;
}

static void set_phase(@name@_state *s, int phase)
{
    @NAME@_BARRIER();
    s->phase = phase;
}
#else
static int phase_of(@name@_state *s) { return __atomic_load_n(&s->phase, __ATOMIC_ACQUIRE); }
static void set_phase(@name@_state *s, int phase) { __atomic_store_n(&s->phase, phase, __ATOMIC_RELEASE); }
#endif

void @name@_pcm_init(@name@_pcm *p, void (*due)(@name@_state *s))
{
    @name@_init(&p->state);
    p->due = due;
    p->gathered = 0;
    for (int n = 0; n < @NAME@_HOP * @NAME@_TALKERS; n++) {
        p->out[n] = 0.0f;
    }
}

void @name@_pcm_process(@name@_pcm *p, const int16_t *in, int16_t *out, size_t count)
{
    for (; count; count--) {
        for (int n = 0; n < @NAME@_CHANNELS; n++) {
            p->in[p->gathered * @NAME@_CHANNELS + n] = (float)*in++ * (1.0f / 32768.0f);
        }
        for (int n = 0; n < @NAME@_TALKERS; n++) {
            const float sample = 32768.0f * p->out[p->gathered * @NAME@_TALKERS + n];
            *out++ = (int16_t)fb_imin(fb_imax(fb_int(fb_round(sample)), INT16_MIN), INT16_MAX);
        }
        if (++p->gathered == @NAME@_HOP) {
            p->gathered = 0;
            if (@name@_process(&p->state, p->in, p->out) && p->due) {
                p->due(&p->state);
            }
        }
    }
}

#if @NAME@_SPEAKING
int @name@_active(const @name@_state *s, int talker)
{
    return talker >= 0 && talker < @NAME@_TALKERS && s->active[talker];
}

float @name@_azimuth(const @name@_state *s, int talker)
{
    return talker >= 0 && talker < @NAME@_TALKERS ? s->azimuth[talker] : FB_INFINITY * 0.0f;
}
#endif

@code@
/* Whose turn it is with the memory of a pass. Each side only ever hands it to the other. */
enum { @NAME@_IDLE, @NAME@_DUE, @NAME@_DONE };

void @name@_init(@name@_state *s)
{
    unsigned char *bytes = (unsigned char *)s;
    for (unsigned long n = 0; n < sizeof *s; n++) {
        bytes[n] = 0;
    }
#if @NAME@_SPEAKING
    for (int n = 0; n < @NAME@_TALKERS; n++) {
        s->azimuth[n] = FB_INFINITY * 0.0f;
    }
#endif
    start(s);
}

int @name@_process(@name@_state *s, const float *in, float *out)
{
    if (phase_of(s) == @NAME@_DONE) {
        adopt(s);
        set_phase(s, @NAME@_IDLE);
    }
    flow(s, in, out);
    s->hops += s->hops < @NAME@_BLOCK_HOPS;
    if (s->hops < @NAME@_BLOCK_HOPS || phase_of(s) != @NAME@_IDLE) {
        return 0;
    }
    s->hops = 0;
    hand_over(s);
    set_phase(s, @NAME@_DUE);
    return 1;
}

void @name@_learn(@name@_state *s)
{
    if (phase_of(s) == @NAME@_DUE) {
        learn_pass(s);
        set_phase(s, @NAME@_DONE);
    }
}
