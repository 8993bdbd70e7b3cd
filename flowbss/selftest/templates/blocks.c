/* Checks the C's interface: check_blocks input.f32 speaking.f32
 *
 * 16-bit blocks of many sizes must give just what hops of floats give, also when the input is overdriven. Who speaks,
 * and from where, must be as in Python, whose answers for each hop are in speaking.f32. */
#include <math.h>
#include <stdio.h>

#include "../@name@.h"

#define OVERDRIVE 100.0f /* for a second run, so that the output saturates */
#define MOST_WRONG 0.05  /* of the answers: a decision near its threshold may go either way */
#define MOST_APART 5.0   /* degrees */

enum { HOP = @NAME@_HOP, CHANNELS = @NAME@_CHANNELS, TALKERS = @NAME@_TALKERS, HOPS = 5 /* at a time */ };

static @name@_state state;
static @name@_pcm pcm;
static long answers, wrong;

static int16_t quantised(float sample)
{
    return (int16_t)fmax(-32768.0, fmin(32767.0, rint(32768.0 * (double)sample)));
}

static void compare_speaking(FILE *expected)
{
#if @NAME@_SPEAKING
    float python[2]; /* active, and the azimuth */
    for (int talker = 0; talker < TALKERS && fread(python, sizeof python, 1, expected); talker++, answers++) {
        const double ours = (double)@name@_azimuth(&state, talker), theirs = (double)python[1];
        const int agree = (isnan(ours) && isnan(theirs)) || fabs(remainder(ours - theirs, 360.0)) <= MOST_APART;
        wrong += @name@_active(&state, talker) != (python[0] > 0.0f) || (python[0] > 0.0f && !agree);
    }
#else
    (void)expected;
#endif
}

/* Tells whether both ways gave the same samples. */
static int same_both_ways(FILE *input, float gain, FILE *speaking)
{
    static float in[HOPS * HOP * CHANNELS], out[(HOPS + 1) * HOP * TALKERS];
    static int16_t heard[HOPS * HOP * CHANNELS], said[HOPS * HOP * TALKERS];
    int cut = 0;
    rewind(input);
    @name@_init(&state);
    @name@_pcm_init(&pcm, @name@_learn);
    for (int first = 1; fread(in, sizeof in, 1, input); first = 0) {
        for (int n = 0; n < HOPS * HOP * CHANNELS; n++) {
            heard[n] = quantised(gain * in[n]);
            in[n] = (float)heard[n] / 32768.0f;
        }
        for (int n = 0; n < HOP * TALKERS; n++) { /* the blocks lag by a hop */
            out[n] = first ? 0.0f : out[HOPS * HOP * TALKERS + n];
        }
        for (int hop = 0; hop < HOPS; hop++) {
            if (@name@_process(&state, in + hop * HOP * CHANNELS, out + (hop + 1) * HOP * TALKERS)) {
                @name@_learn(&state);
            }
            if (speaking) {
                compare_speaking(speaking);
            }
        }
        for (int done = 0, count; done < HOPS * HOP; done += count) {
            const int sizes[] = {1, 0, HOP - 1, 3 * HOP + 7, HOP, @NAME@_RATE / 100, HOPS * HOP};
            count = fb_imin(sizes[cut++ % 7], HOPS * HOP - done);
            @name@_pcm_process(&pcm, heard + done * CHANNELS, said + done * TALKERS, (size_t)count);
        }
        for (int n = 0; n < HOPS * HOP * TALKERS; n++) {
            if (said[n] != quantised(out[n])) {
                return 0;
            }
        }
    }
    return cut > 0;
}

int main(int count, char **arguments)
{
    FILE *input = count == 3 ? fopen(arguments[1], "rb") : NULL, *speaking = input ? fopen(arguments[2], "rb") : NULL;
    if (!speaking) {
        fputs("usage: check_blocks input.f32 speaking.f32\n", stderr);
        return 2;
    }
    const int same = same_both_ways(input, 1.0f, speaking) && same_both_ways(input, OVERDRIVE, NULL);
    const int told = !@NAME@_SPEAKING || (double)wrong < MOST_WRONG * (double)answers;
    puts(same ? "Passed: 16-bit blocks of any size give what hops of floats give."
              : "FAILED: 16-bit blocks do not give what hops of floats give.");
    if (@NAME@_SPEAKING) {
        printf("%s: activity or direction differs from Python in %ld of %ld answers.\n", told ? "Passed" : "FAILED",
               wrong, answers);
    }
    fclose(input);
    fclose(speaking);
    return !(same && told);
}
