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

@code@
/* Whose turn it is with the memory of a pass. Each side only ever hands it to the other. */
enum { @NAME@_IDLE, @NAME@_DUE, @NAME@_DONE };

void @name@_init(@name@_state *s)
{
    unsigned char *bytes = (unsigned char *)s;
    for (unsigned long n = 0; n < sizeof *s; n++) {
        bytes[n] = 0;
    }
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
