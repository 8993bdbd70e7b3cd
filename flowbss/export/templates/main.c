/* Interleaved 32-bit floats on standard input to interleaved talkers on standard output.
 * A playback is the input's last channel. The output is aligned with the input, and as long. */
#include <stdio.h>

#include "@name@.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

static @name@_state state;
static float in[@NAME@_HOP * @NAME@_CHANNELS], out[@NAME@_HOP * @NAME@_TALKERS];

int main(void)
{
    size_t early = @NAME@_LAG, owed = 0; /* samples still to drop, and still to write */
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    @name@_init(&state);
    for (;;) {
        const size_t heard = feof(stdin) ? 0 : fread(in, @NAME@_CHANNELS * sizeof *in, @NAME@_HOP, stdin);
        if (ferror(stdin)) {
            perror("standard input");
            return 1;
        }
        owed += heard;
        if (!owed) {
            return 0;
        }
        for (size_t n = heard * @NAME@_CHANNELS; n < sizeof in / sizeof *in; n++) {
            in[n] = 0.0f;
        }
        if (@name@_process(&state, in, out)) {
            @name@_learn(&state);
        }
        const size_t skipped = early < @NAME@_HOP ? early : @NAME@_HOP;
        const size_t count = @NAME@_HOP - skipped < owed ? @NAME@_HOP - skipped : owed;
        if (fwrite(out + skipped * @NAME@_TALKERS, @NAME@_TALKERS * sizeof *out, count, stdout) != count
            || fflush(stdout)) {
            perror("standard output");
            return 1;
        }
        early -= skipped;
        owed -= count;
    }
}
