/* Checks each node on the inputs that it had in Python: check_nodes recorded.f32
 *
 * After each call of a node its outputs are compared with Python's, and replaced by them. So errors do not
 * add up along the graph, and the node that is named is the one at fault. */
#include <stdio.h>
#include <stdlib.h>

#include "replay.h"

#define MOST_ERROR 1e-6 /* of an output's power, or -60 dB. Floats in place of doubles leave far less */
#define MARGIN 20.0     /* times the error power that rounding the node's inputs caused in Python */
#define HEAD 3          /* floats before an output's values: its number, its size, and that error power */

typedef struct {
    const float *record; /* of this hop, until C has given the output too */
    double power, error, explained;
} tally;

static tally *tallies, *current;
static const float *compared, *replacing;
static long hop;

static void *room(void *old, size_t bytes)
{
    void *made = realloc(old, bytes + 1);
    if (!made) {
        fputs("FAILED: out of memory.\n", stderr);
        exit(2);
    }
    return made;
}

static const char *node_of(int output) { return fb_check_nodes[fb_check_outputs[output].node]; }

/* Names the nodes whose numbers differ, and counts the outputs. NaN is no error within bounds. */
static int differences(void)
{
    int count = 0;
    for (int output = 0; output < fb_check_output_count; output++) {
        const tally *t = &tallies[output];
        if (!(t->error <= MOST_ERROR * t->power + MARGIN * t->explained)) {
            printf("FAILED: node %s differs from Python: the error in `%s` has %.2g of its power.\n",
                   node_of(output), fb_check_outputs[output].name, t->error / t->power);
            count++;
        }
    }
    return count;
}

/* From here on the next nodes could not get Python's inputs. */
static void stop(int output, const char *why)
{
    differences();
    printf("FAILED: node %s differs from Python: in hop %ld, `%s` %s.\n", node_of(output), hop,
           fb_check_outputs[output].name, why);
    exit(1);
}

void fb_check_open(int output, int size)
{
    current = &tallies[output];
    if (!current->record) {
        stop(output, "is given only in C");
    }
    if ((int)current->record[1] != size) {
        stop(output, "has another size");
    }
    current->explained += (double)current->record[2];
    compared = replacing = current->record + HEAD;
    current->record = NULL;
}

void fb_check_compare(float found)
{
    const double wanted = (double)*compared++, error = (double)found - wanted;
    if (wanted - wanted == 0.0) { /* it is finite */
        current->power += wanted * wanted;
    }
    if ((double)found != wanted && (found == found || wanted == wanted)) {
        current->error += error * error;
    }
}

float fb_check_next(void) { return *replacing++; }

void fb_check_skip(int output) { tallies[output].record = NULL; }

/* Hands out a hop's records, and tells whether they are whole. */
static int sorted_out(const float *records, size_t size)
{
    size_t at = 0;
    while (at + HEAD <= size) {
        const float output = records[at], values = records[at + 1];
        if (!(output >= 0.0f && output < (float)fb_check_output_count && values >= 0.0f && values <= (float)size)) {
            return 0;
        }
        tallies[(int)output].record = records + at;
        at += HEAD + (size_t)values;
    }
    return at == size;
}

/* The first output that Python gave in this hop and C did not. Those after it may only have waited for it. */
static void check_all_given(const float *records, size_t size)
{
    for (size_t at = 0; at < size; at += HEAD + (size_t)records[at + 1]) {
        if (tallies[(int)records[at]].record) {
            stop((int)records[at], "is given only in Python");
        }
    }
}

int main(int count, char **arguments)
{
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    const size_t samples = (size_t)fb_check_hop_samples;
    float hops, length, *floats = NULL;
    if (!file || !fread(&hops, sizeof hops, 1, file)) {
        fputs("usage: check_nodes recorded.f32\n", stderr);
        return 2;
    }
    tallies = room(NULL, (size_t)fb_check_output_count * sizeof *tallies);
    for (int output = 0; output < fb_check_output_count; output++) {
        tallies[output] = (tally){NULL, 0.0, 0.0, 0.0};
    }
    for (hop = 0; (float)hop < hops; hop++) {
        const int begun = fread(&length, sizeof length, 1, file) && length >= 0.0f && length < 1e9f;
        const size_t size = begun ? (size_t)length : 0;
        floats = room(floats, (samples + size) * sizeof *floats);
        if (!begun || fread(floats, sizeof *floats, samples + size, file) != samples + size
            || !sorted_out(floats + samples, size)) {
            printf("FAILED: %s is damaged. Export the graph again.\n", arguments[1]);
            return 2;
        }
        fb_check_hop(floats, hop == 0);
        check_all_given(floats + samples, size);
    }
    const int failed = differences() > 0;
    if (!failed) {
        printf("Passed: each node gives what it gives in Python, over %ld hops.\n", hop);
    }
    fclose(file);
    free(floats);
    free(tallies);
    return failed;
}
