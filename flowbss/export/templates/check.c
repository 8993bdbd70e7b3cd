/* Compares talkers on standard input with those that Python gave: separate < input.f32 | check expected.f32
 *
 * Learning is iterative, so rounding leads it along slightly different paths, and no two builds agree to the
 * last bit. A faulty port leaves an error about as loud as the sound. */
#include <stdio.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#define MOST_ERROR 0.03f /* of the power, or -15 dB */

int main(int count, char **arguments)
{
    FILE *expected = count == 2 ? fopen(arguments[1], "rb") : NULL;
    float wanted, got, power = 0.0f, error = 0.0f;
    if (!expected) {
        fputs("usage: separate < input.f32 | check expected.f32\n", stderr);
        return 2;
    }
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    while (fread(&wanted, sizeof wanted, 1, expected)) {
        if (!fread(&got, sizeof got, 1, stdin)) {
            fputs("FAILED: the output is too short.\n", stderr);
            return 1;
        }
        power += wanted * wanted;
        error += (got - wanted) * (got - wanted);
    }
    fclose(expected);
    const int passed = error < MOST_ERROR * power;
    printf("%s: the error has %.2g of the power.\n", passed ? "Passed" : "FAILED", (double)(error / power));
    return !passed;
}
