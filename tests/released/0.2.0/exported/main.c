/* Interleaved 32-bit floats on standard input to interleaved talkers on standard output.
 * The output is aligned with the input, and as long. */
#include <stdio.h>

#include "separator.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

static separator_state state;
static float in[SEPARATOR_HOP * SEPARATOR_MICROPHONES], out[SEPARATOR_HOP * SEPARATOR_TALKERS];

int main(void)
{
    size_t early = SEPARATOR_LAG, owed = 0; /* samples still to drop, and still to write */
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    separator_init(&state);
    for (;;) {
        const size_t heard = feof(stdin) ? 0 : fread(in, SEPARATOR_MICROPHONES * sizeof *in, SEPARATOR_HOP, stdin);
        if (ferror(stdin)) {
            perror("standard input");
            return 1;
        }
        owed += heard;
        if (!owed) {
            return 0;
        }
        for (size_t n = heard * SEPARATOR_MICROPHONES; n < sizeof in / sizeof *in; n++) {
            in[n] = 0.0f;
        }
        if (separator_process(&state, in, out)) {
            separator_learn(&state);
        }
        const size_t skipped = early < SEPARATOR_HOP ? early : SEPARATOR_HOP;
        const size_t count = SEPARATOR_HOP - skipped < owed ? SEPARATOR_HOP - skipped : owed;
        if (fwrite(out + skipped * SEPARATOR_TALKERS, SEPARATOR_TALKERS * sizeof *out, count, stdout) != count
            || fflush(stdout)) {
            perror("standard output");
            return 1;
        }
        early -= skipped;
        owed -= count;
    }
}
