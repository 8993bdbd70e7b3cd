/* Elementary functions and the real FFT. See fb_runtime.h. */
#include "fb_runtime.h"

#include <stdint.h>

#define PI 3.14159265f
#define SQRT_2 1.41421356f
#define SQRT_3 1.73205081f
#define LOG2_E 1.44269504f
#define LOG10_E 0.434294482f
#define LN_2 0.693147181f
#define WHOLE 8388608.0f /* 2^23: from here on, every float is an integer. */

/* ---- The parts of a float ---- */

typedef union {
    float value;
    uint32_t bits;
} float_word;

#define FRACTION_BITS 23
#define FRACTION_MASK 0x007fffffu
#define EXPONENT_BIAS 127
#define INFINITE from_bits(0x7f800000u)
#define NOT_A_NUMBER from_bits(0x7fc00000u)

static inline uint32_t to_bits(float x)
{
    const float_word word = {.value = x};
    return word.bits;
}

static inline float from_bits(uint32_t bits)
{
    const float_word word = {.bits = bits};
    return word.value;
}

static inline int is_nan(float x) { return x != x; }
static inline int has_minus(float x) { return (int)(to_bits(x) >> 31); }

/* The nearest integer, of an x that is known to be small. */
static inline int nearest(float x) { return (int)(x + fb_copysign(0.5f, x)); }

/* x 2^n for |n| up to 252. It takes two steps, as 2^n itself may be no float. */
static inline float times_two_to(float x, int n)
{
    const int half = n / 2;
    return x * from_bits((uint32_t)(half + EXPONENT_BIAS) << FRACTION_BITS)
             * from_bits((uint32_t)(n - half + EXPONENT_BIAS) << FRACTION_BITS);
}

/* ---- Rounding ---- */

float fb_floor(float x)
{
    if (!(fb_abs(x) < WHOLE)) return x;
    const float cut = (float)(int32_t)x;
    return cut > x ? cut - 1.0f : cut;
}

float fb_ceil(float x) { return -fb_floor(-x); }

float fb_round(float x)
{
    if (!(fb_abs(x) < WHOLE)) return x;
    const float shifted = fb_abs(x) + WHOLE; /* The sum has no room for a fraction, so it rounds. */
    return fb_copysign(shifted - WHOLE, x);
}

/* Long division in base 2, in which every subtraction is exact. */
float fb_fmod(float x, float y)
{
    if (!fb_finite(x) || is_nan(y) || y == 0.0f) return NOT_A_NUMBER;
    const float divisor = fb_abs(y);
    float rest = fb_abs(x), part = divisor;
    int doublings = 0;
    for (; part + part <= rest; part += part) doublings++;
    for (; doublings >= 0; doublings--, part *= 0.5f)
        if (rest >= part) rest -= part;
    if (rest != 0.0f && (x < 0.0f) != (y < 0.0f)) rest = divisor - rest;
    return fb_copysign(rest, y);
}

/* ---- Exponentials and logarithms ---- */

/* exp(r) - 1 for |r| up to ln(2) / 2, by Taylor's series. */
static inline float small_expm1(float r)
{
    const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    return r + r * r * (1.0f / 2 + r * (1.0f / 6 + r * tail));
}

/* exp(x) = 2^n exp(x - n ln 2). The first part of ln 2 is so short that n times it is exact. */
float fb_exp(float x)
{
    const float beyond = 104.0f; /* exp(-104) rounds to 0, and exp(104) to infinity. */
    if (!(fb_abs(x) < beyond)) return is_nan(x) ? x : x > 0.0f ? INFINITE : 0.0f;
    const int n = nearest(x * LOG2_E);
    const float r = (x - (float)n * 0.693359375f) + (float)n * 2.12194440e-4f;
    return times_two_to(1.0f + small_expm1(r), n);
}

/* Writes x as 2^n m with m near 1, and returns ln m = 2 artanh((m - 1) / (m + 1)), by its series. */
static inline float split_log(float x, int *n)
{
    *n = 0;
    if (!(x >= FLT_MIN && x <= FLT_MAX)) {
        if (x == 0.0f) return -INFINITE;
        if (!(x > 0.0f)) return NOT_A_NUMBER;
        if (x > FLT_MAX) return x;
        x *= WHOLE; /* A subnormal number becomes a normal one. */
        *n = -FRACTION_BITS;
    }
    float m = from_bits((to_bits(x) & FRACTION_MASK) | to_bits(1.0f));
    *n += (int)(to_bits(x) >> FRACTION_BITS) - EXPONENT_BIAS;
    if (m > SQRT_2) {
        m *= 0.5f;
        *n += 1;
    }
    const float s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
    return s * (2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

float fb_log(float x)
{
    int n;
    const float rest = split_log(x, &n);
    return (float)n * LN_2 + rest;
}

float fb_log2(float x)
{
    int n;
    const float rest = split_log(x, &n);
    return (float)n + rest * LOG2_E;
}

float fb_log10(float x) { return fb_log(x) * LOG10_E; }

/* (2^n m)^y = 2^(n y) exp(y ln m). The whole part of n y is taken out exactly, or its rounding would
 * be the result's error. */
static float positive_pow(float x, float y)
{
    const float beyond = 160.0f; /* 2^-160 rounds to 0, and 2^160 to infinity. */
    if (x == 1.0f) return 1.0f;
    int n;
    const float rest = split_log(x, &n), octaves = y * ((float)n + rest * LOG2_E);
    if (!(fb_abs(octaves) < beyond)) return fb_exp(octaves);
    const float head = from_bits(to_bits(y) & 0xfffff000u); /* So short that n times it is exact. */
    const int whole = nearest(octaves);
    const float fraction = ((float)n * head - (float)whole) + (float)n * (y - head);
    return times_two_to(1.0f + small_expm1(fraction * LN_2 + y * rest), whole);
}

float fb_pow(float x, float y)
{
    if (y == 0.0f) return 1.0f;
    const float size = positive_pow(fb_abs(x), y);
    if (!has_minus(x)) return size;
    if (fb_floor(y) != y) return x == 0.0f || !fb_finite(x) ? size : NOT_A_NUMBER;
    return fb_floor(0.5f * y) != 0.5f * y ? -size : size;
}

/* tanh(x) = e / (e + 2), with e = exp(2 x) - 1. */
float fb_tanh(float x)
{
    const float flat = 10.0f; /* From here on, tanh rounds to 1. */
    const float twice = 2.0f * fb_abs(x);
    if (twice > 2.0f * flat) return fb_copysign(1.0f, x);
    const float e = twice < 0.5f * LN_2 ? small_expm1(twice) : fb_exp(twice) - 1.0f;
    return fb_copysign(e / (e + 2.0f), x);
}

/* ---- Angles ---- */

/* Takes whole quarter turns from an angle, and returns the rest, which is within an eighth of a turn.
 * The first two parts of pi / 2 are so short that their multiples are exact. */
static inline float reduced(float angle, unsigned *quarters)
{
    const float far = 65536.0f; /* Beyond this they are not, but the angle is itself coarse. */
    *quarters = 0;
    if (!(fb_abs(angle) < far)) {
        if (!fb_finite(angle)) return NOT_A_NUMBER;
        angle = fb_fmod(angle, 2.0f * PI);
    }
    const int count = nearest(angle * (2.0f / PI));
    const float n = (float)count;
    *quarters = (unsigned)count;
    return ((angle - n * 1.5703125f) - n * 4.8446655273e-4f) + n * 6.3975783776e-7f;
}

/* Taylor's series, for |r| up to pi / 4. */
static inline float small_sin(float r)
{
    const float r2 = r * r;
    return r - r * r2 * (1.0f / 6 - r2 * (1.0f / 120 - r2 * (1.0f / 5040 - r2 * (1.0f / 362880))));
}

static inline float small_cos(float r)
{
    const float r2 = r * r;
    return 1.0f - r2 * (1.0f / 2 - r2 * (1.0f / 24 - r2 * (1.0f / 720 - r2 * (1.0f / 40320))));
}

/* sin(r + quarters pi / 2) */
static inline float turned_sin(float r, unsigned quarters)
{
    const float value = quarters & 1 ? small_cos(r) : small_sin(r);
    return quarters & 2 ? -value : value;
}

float fb_sin(float x)
{
    unsigned quarters;
    const float r = reduced(x, &quarters);
    return turned_sin(r, quarters);
}

float fb_cos(float x)
{
    unsigned quarters;
    const float r = reduced(x, &quarters);
    return turned_sin(r, quarters + 1);
}

fb_complex fb_phasor(float angle)
{
    unsigned quarters;
    const float r = reduced(angle, &quarters);
    return c_make(turned_sin(r, quarters + 1), turned_sin(r, quarters));
}

/* For t from 0 to 1. Above tan(pi / 12) = 2 - sqrt(3), the angle is measured from pi / 6, so that
 * Gregory's series is short. */
static inline float small_atan(float t)
{
    float start = 0.0f;
    if (t > 2.0f - SQRT_3) {
        t = (t * SQRT_3 - 1.0f) / (t + SQRT_3);
        start = PI / 6;
    }
    const float t2 = t * t;
    return start + (t - t * t2 * (1.0f / 3 - t2 * (1.0f / 5 - t2 * (1.0f / 7 - t2 * (1.0f / 9)))));
}

float fb_atan2(float y, float x)
{
    const float across = fb_abs(x), up = fb_abs(y);
    float angle;
    if (up == across) angle = up == 0.0f ? 0.0f : PI / 4;
    else angle = up < across ? small_atan(up / across) : PI / 2 - small_atan(across / up);
    return fb_copysign(has_minus(x) ? PI - angle : angle, y);
}

float fb_asin(float x) { return fb_atan2(x, fb_sqrt((1.0f - x) * (1.0f + x))); }

float fb_hypot(float x, float y)
{
    const float a = fb_abs(x), b = fb_abs(y);
    if (a > FLT_MAX || b > FLT_MAX) return INFINITE;
    if (a == 0.0f || b == 0.0f) return a + b;
    const float ratio = a < b ? a / b : b / a;
    return fb_max(a, b) * fb_sqrt(1.0f + ratio * ratio);
}

/* ---- The complex FFT ----
 *
 * Stockham's form, which needs no reordering: each stage reads one buffer and writes the other. Before a
 * stage of radix r there are `run` interleaved transforms, each of r m points, and after it r times as
 * many, each of m points:
 *
 *     y[q + run (r p + j)] = w^(j p) sum_k x[q + run (p + m k)] exp(-2 pi i j k / r)
 *
 * with w = exp(-2 pi i / (r m)), p < m, q < run and j, k < r. The buffers are read as floats, real and
 * imaginary in turn, because one of them is an array of floats and C lets no struct point into it.
 */

static inline fb_complex get(const float *x, int k) { return c_make(x[2 * k], x[2 * k + 1]); }

static inline void put(float *y, int k, fb_complex z)
{
    y[2 * k] = z.re;
    y[2 * k + 1] = z.im;
}

/* a - i b and a + i b */
static inline fb_complex minus_i(fb_complex a, fb_complex b) { return c_make(a.re + b.im, a.im - b.re); }
static inline fb_complex plus_i(fb_complex a, fb_complex b) { return c_make(a.re - b.im, a.im + b.re); }

/* The last stage, where m = 1 and so w^(j p) = 1. */
static void radix_2(const float *restrict x, float *restrict y, int run)
{
    for (int q = 0; q < run; q++, x += 2, y += 2) {
        const fb_complex a = get(x, 0), b = get(x, run);
        put(y, 0, c_add(a, b));
        put(y, run, c_sub(a, b));
    }
}

static void radix_3(const float *restrict x, float *restrict y, int run, int m, const fb_complex *w)
{
    const int gap = run * m;
    for (int p = 0; p < gap; p += run, y += 4 * run) {
        const fb_complex w1 = w[p], w2 = w[2 * p];
        for (int q = 0; q < run; q++, x += 2, y += 2) {
            const fb_complex a = get(x, 0), b = get(x, gap), c = get(x, 2 * gap);
            const fb_complex sum = c_add(b, c), odd = c_scale(c_sub(b, c), SQRT_3 / 2);
            const fb_complex even = c_sub(a, c_scale(sum, 0.5f));
            const fb_complex y1 = c_mul(minus_i(even, odd), w1), y2 = c_mul(plus_i(even, odd), w2);
            put(y, 0, c_add(a, sum));
            put(y, run, y1);
            put(y, 2 * run, y2);
        }
    }
}

static void radix_4(const float *restrict x, float *restrict y, int run, int m, const fb_complex *w)
{
    const int gap = run * m;
    for (int p = 0; p < gap; p += run, y += 6 * run) {
        const fb_complex w1 = w[p], w2 = w[2 * p], w3 = w[3 * p];
        for (int q = 0; q < run; q++, x += 2, y += 2) {
            const fb_complex a = get(x, 0), b = get(x, gap), c = get(x, 2 * gap), d = get(x, 3 * gap);
            const fb_complex sum_ac = c_add(a, c), sum_bd = c_add(b, d);
            const fb_complex even = c_sub(a, c), odd = c_sub(b, d);
            const fb_complex y0 = c_add(sum_ac, sum_bd), y1 = c_mul(minus_i(even, odd), w1);
            const fb_complex y2 = c_mul(c_sub(sum_ac, sum_bd), w2), y3 = c_mul(plus_i(even, odd), w3);
            put(y, 0, y0);
            put(y, run, y1);
            put(y, 2 * run, y2);
            put(y, 3 * run, y3);
        }
    }
}

static void radix_5(const float *restrict x, float *restrict y, int run, int m, const fb_complex *w)
{
    /* Of one and of two fifths of a turn. */
    const float cos1 = 0.309016994f, sin1 = 0.951056516f, cos2 = -0.809016994f, sin2 = 0.587785252f;
    const int gap = run * m;
    for (int p = 0; p < gap; p += run, y += 8 * run) {
        const fb_complex w1 = w[p], w2 = w[2 * p], w3 = w[3 * p], w4 = w[4 * p];
        for (int q = 0; q < run; q++, x += 2, y += 2) {
            const fb_complex a = get(x, 0), b = get(x, gap), c = get(x, 2 * gap);
            const fb_complex d = get(x, 3 * gap), e = get(x, 4 * gap);
            const fb_complex sum_be = c_add(b, e), sum_cd = c_add(c, d), be = c_sub(b, e), cd = c_sub(c, d);
            const fb_complex even1 = c_add(a, c_add(c_scale(sum_be, cos1), c_scale(sum_cd, cos2)));
            const fb_complex even2 = c_add(a, c_add(c_scale(sum_be, cos2), c_scale(sum_cd, cos1)));
            const fb_complex odd1 = c_add(c_scale(be, sin1), c_scale(cd, sin2));
            const fb_complex odd2 = c_sub(c_scale(be, sin2), c_scale(cd, sin1));
            put(y, 0, c_add(a, c_add(sum_be, sum_cd)));
            put(y, run, c_mul(minus_i(even1, odd1), w1));
            put(y, 2 * run, c_mul(minus_i(even2, odd2), w2));
            put(y, 3 * run, c_mul(plus_i(even2, odd2), w3));
            put(y, 4 * run, c_mul(plus_i(even1, odd1), w4));
        }
    }
}

/* Transforms the size / 2 complex points of x, and returns whichever of x and y holds the result. */
static float *transform(const fb_fft *plan, float *x, float *y)
{
    int run = 1, m = plan->size / 2;
    for (int stage = 0; stage < plan->stages; stage++) {
        const int radix = plan->radices[stage];
        m /= radix;
        switch (radix) {
        case 2: radix_2(x, y, run); break;
        case 3: radix_3(x, y, run, m, plan->twiddles); break;
        case 4: radix_4(x, y, run, m, plan->twiddles); break;
        default: radix_5(x, y, run, m, plan->twiddles); break;
        }
        run *= radix;
        float *const written = y;
        y = x;
        x = written;
    }
    return x;
}

/* ---- The real FFT ----
 *
 * Even samples are taken as real parts and odd ones as imaginary parts, which halves the transform. With
 * n = size / 2, its result Z and the spectrum X are related by
 *
 *     2 X[k] = (Z[k] + Z*[n - k]) + splits[k] (Z[k] - Z*[n - k])
 *
 * and X*[n - k] is the same with a minus between the two terms. The inverse has the same form, with the
 * bins in reverse order, which also turns the forward transform into the backward one.
 */

/* Bins 1 to n - 1 of that equation, times a gain. x and y may be the same buffer. */
static inline void split(const fb_fft *plan, const float *x, float *y, float gain, int reverse)
{
    const int n = plan->size / 2;
    const fb_complex *w = plan->splits;
    for (int k = 1; k <= n / 2; k++) {
        const fb_complex a = get(x, reverse ? n - k : k), b = c_conj(get(x, reverse ? k : n - k));
        const fb_complex even = c_add(a, b), odd = c_mul(c_sub(a, b), w[k]);
        const fb_complex low = c_scale(c_add(even, odd), gain);
        const fb_complex high = c_scale(c_make(even.re - odd.re, odd.im - even.im), gain);
        put(y, k, low);
        put(y, n - k, high);
    }
}

void fb_rfft(const fb_fft *plan, float *samples, fb_complex *spectrum)
{
#ifdef FB_VENDOR_FFT
    if (fb_vendor_fft(plan->size, 0, samples, (float *)spectrum)) {
        spectrum[plan->size / 2] = c_make(spectrum[0].im, 0.0f);
        spectrum[0].im = 0.0f;
        return;
    }
#endif
    const float *const halved = transform(plan, samples, (float *)spectrum);
    const fb_complex first = get(halved, 0);
    split(plan, halved, (float *)spectrum, 0.5f, 0);
    spectrum[0] = c_make(first.re + first.im, 0.0f);
    spectrum[plan->size / 2] = c_make(first.re - first.im, 0.0f);
}

void fb_irfft(const fb_fft *plan, fb_complex *spectrum, float *samples)
{
#ifdef FB_VENDOR_FFT
    spectrum[0].im = spectrum[plan->size / 2].re;
    if (fb_vendor_fft(plan->size, 1, (float *)spectrum, samples)) return;
#endif
    const float gain = 1.0f / (float)plan->size, first = spectrum[0].re, last = spectrum[plan->size / 2].re;
    float *const bins = (float *)spectrum;
    /* Each stage changes buffers, and the last must write the samples. */
    float *const start = plan->stages % 2 ? bins : samples;
    split(plan, bins, start, gain, 1);
    put(start, 0, c_scale(c_make(first + last, first - last), gain));
    transform(plan, start, start == bins ? samples : bins);
}
