/* What exported graphs need beyond C itself: complex numbers, elementary functions and a real FFT.
 *
 * C99, floats only, no heap and no libm. Compile with -O2 -fno-math-errno, so that a root is one
 * instruction, and never with -ffast-math, which deletes the tests for NaN. Every function is defined for
 * every argument, and treats NaN and infinity as numpy does unless its comment says otherwise.
 */
#ifndef FB_RUNTIME_H
#define FB_RUNTIME_H

#include <float.h>
#include <limits.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Real numbers ---- */

#ifdef __GNUC__
static inline float fb_abs(float x) { return __builtin_fabsf(x); }
static inline float fb_sqrt(float x) { return __builtin_sqrtf(x); }
static inline float fb_copysign(float x, float sign) { return __builtin_copysignf(x, sign); }
#else
#include <math.h>
static inline float fb_abs(float x) { return fabsf(x); }
static inline float fb_sqrt(float x) { return sqrtf(x); }
static inline float fb_copysign(float x, float sign) { return copysignf(x, sign); }
#endif

/* As Python's min and max: the first argument, unless the second beats it. */
static inline float fb_min(float a, float b) { return b < a ? b : a; }
static inline float fb_max(float a, float b) { return b > a ? b : a; }

/* As numpy's minimum and maximum: NaN if either is. */
static inline float fb_minimum(float a, float b) { return a <= b || a != a ? a : b; }
static inline float fb_maximum(float a, float b) { return a >= b || a != a ? a : b; }

#define FB_INFINITY (FLT_MAX * 2.0f)

static inline float fb_sign(float x) { return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x; }
static inline int fb_finite(float x) { return fb_abs(x) <= FLT_MAX; }

float fb_floor(float x);
float fb_ceil(float x);
float fb_round(float x);         /* Halves go to the even neighbour. */
float fb_fmod(float x, float y); /* As Python's %: the result has the sign of y. */

/* These are within a millionth of the true value. For the sine and cosine that is a millionth of 1, and
 * holds up to 10,000 radians. For a power it holds for exponents up to 10 in size. */
float fb_exp(float x);
float fb_log(float x);
float fb_log2(float x);
float fb_log10(float x);
float fb_pow(float x, float y);
float fb_sin(float x);
float fb_cos(float x);
float fb_tanh(float x);
float fb_asin(float x);
float fb_atan2(float y, float x);
float fb_hypot(float x, float y);

/* ---- Integers ---- */

static inline int fb_imin(int a, int b) { return b < a ? b : a; }
static inline int fb_imax(int a, int b) { return b > a ? b : a; }
static inline int fb_iabs(int a) { return a >= 0 ? a : a == INT_MIN ? INT_MAX : -a; }

/* As in Python, a negative index counts from the end, and the end of a slice stays inside. */
static inline int fb_at(int index, int size) { return index < 0 ? size + index : index; }
static inline int fb_end(int index, int size) { return fb_imin(fb_imax(fb_at(index, size), 0), size); }

/* As Python's //, and 0 for a divisor of 0. */
static inline int fb_floordiv(int a, int b)
{
    if (b == 0) return 0;
    if (b == -1) return a == INT_MIN ? INT_MAX : -a;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* As Python's %, and 0 for a divisor of 0. */
static inline int fb_mod(int a, int b)
{
    if (b == 0 || b == -1) return 0;
    const int rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Truncates and saturates, and gives 0 for NaN, where a cast would be undefined. */
static inline int fb_int(float x)
{
    if (fb_abs(x) < -(float)INT_MIN) return (int)x;
    return x > 0.0f ? INT_MAX : x < 0.0f ? INT_MIN : 0;
}

/* ---- Complex numbers ---- */

typedef struct {
    float re, im;
} fb_complex;

static inline fb_complex c_make(float re, float im)
{
    const fb_complex z = {re, im};
    return z;
}

static inline fb_complex c_add(fb_complex a, fb_complex b) { return c_make(a.re + b.re, a.im + b.im); }
static inline fb_complex c_sub(fb_complex a, fb_complex b) { return c_make(a.re - b.re, a.im - b.im); }
static inline fb_complex c_scale(fb_complex z, float gain) { return c_make(z.re * gain, z.im * gain); }
static inline fb_complex c_conj(fb_complex z) { return c_make(z.re, -z.im); }
static inline fb_complex c_neg(fb_complex z) { return c_make(-z.re, -z.im); }

static inline fb_complex c_mul(fb_complex a, fb_complex b)
{
    const float re_re = a.re * b.re, im_im = a.im * b.im, re_im = a.re * b.im, im_re = a.im * b.re;
    return c_make(re_re - im_im, re_im + im_re);
}

/* Smith's method. It never squares the divisor, which would leave a float's range below 1e-19. */
static inline fb_complex c_div(fb_complex a, fb_complex b)
{
    if (fb_abs(b.re) >= fb_abs(b.im)) {
        const float ratio = b.im / b.re;
        return c_scale(c_make(a.re + a.im * ratio, a.im - a.re * ratio), 1.0f / (b.re + b.im * ratio));
    }
    const float ratio = b.re / b.im;
    return c_scale(c_make(a.re * ratio + a.im, a.im * ratio - a.re), 1.0f / (b.re * ratio + b.im));
}

static inline float c_abs(fb_complex z)
{
    const float power = z.re * z.re + z.im * z.im;
    return power >= FLT_MIN && power <= FLT_MAX ? fb_sqrt(power) : fb_hypot(z.re, z.im);
}

static inline float c_arg(fb_complex z) { return fb_atan2(z.im, z.re); }

fb_complex fb_phasor(float angle); /* cos(angle) + i sin(angle) */

static inline fb_complex c_exp(fb_complex z)
{
    return z.re == 0.0f ? fb_phasor(z.im) : c_scale(fb_phasor(z.im), fb_exp(z.re));
}

/* ---- The Fourier transform of real samples ---- */

/* The tables for one size, which is even and has no prime factor above 5. */
typedef struct {
    int size;
    int stages;
    const unsigned char *radices; /* One for each stage, with the product size / 2. A 2 comes last. */
    const fb_complex *twiddles;   /* exp(-2 pi i k / (size / 2)), as far as the stages read. */
    const fb_complex *splits;     /* -i exp(-2 pi i k / size), for k up to size / 4. */
} fb_fft;

/* As numpy's rfft. It destroys samples[size], and fills spectrum[size / 2 + 1]. */
void fb_rfft(const fb_fft *plan, float *samples, fb_complex *spectrum);

/* As numpy's irfft, with its 1 / size. It destroys spectrum[size / 2 + 1], and fills samples[size]. */
void fb_irfft(const fb_fft *plan, fb_complex *spectrum, float *samples);

/* The seam for a vendor's FFT: compile the runtime with -DFB_VENDOR_FFT, and define this. It transforms from[size],
 * which it may destroy, into to[size], and returns nonzero. For a size that it lacks it returns 0 and touches
 * nothing, and the runtime's own FFT is used. Both tasks may call it at once.
 *
 * A spectrum is packed as bin 0, bin size / 2, and then the real and imaginary part of each bin between. The
 * forward transform has exp(-i ...) and no scale, and the inverse has 1 / size. */
extern int fb_vendor_fft(int size, int inverse, float *from, float *to);

#ifdef __cplusplus
}
#endif

#endif
