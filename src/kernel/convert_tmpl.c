/* Conversions among numbers. */
#include <math.h>

#include "kernel/calendar.h"
#include "kernel/loops.h"

/* C leaves a float outside the integer's range undefined. These give what NumPy gives on x86-64. */
NK_INLINE int32_t truncate_32(double x)
{
    return (int32_t)(fabs(x) < 0x1p31 ? x : -0x1p31);
}

NK_INLINE int64_t truncate_64(double x)
{
    return (int64_t)(fabs(x) < 0x1p63 ? x : -0x1p63);
}

NK_INLINE uint64_t truncate_unsigned(double x)
{
    return x >= 0x1p63 ? (uint64_t)truncate_64(x - 0x1p63) ^ (uint64_t)1 << 63 : (uint64_t)truncate_64(x);
}

/* AVX2 cannot convert 64-bit integers. Each half is put in the mantissa of a power of two, which is then
 * taken off exactly, so only the last sum rounds. */
NK_INLINE double from_int64(int64_t x)
{
    const uint64_t raised = (uint64_t)x ^ (uint64_t)1 << 63;
    const union {
        uint64_t bits;
        double value;
    } high = {0x4530000000000000U | raised >> 32}, low = {0x4330000000000000U | (raised & UINT32_MAX)};
    return high.value - (0x1p84 + 0x1p63 + 0x1p52) + low.value;
}

#define FROM_NUMBER(suffix, T)                            \
    NK_UNARY_KERNEL(suffix##_to_bool, T, uint8_t, x != 0) \
    NK_UNARY_KERNEL(suffix##_to_f32, T, float, x)         \
    NK_UNARY_KERNEL(suffix##_to_f64, T, double, _Generic(x, int64_t : from_int64((int64_t)x), default : x))

#define FROM_INTEGER(suffix, T)                      \
    FROM_NUMBER(suffix, T)                           \
    NK_UNARY_KERNEL(suffix##_to_u8, T, uint8_t, x)   \
    NK_UNARY_KERNEL(suffix##_to_u16, T, uint16_t, x) \
    NK_UNARY_KERNEL(suffix##_to_u32, T, uint32_t, x) \
    NK_UNARY_KERNEL(suffix##_to_u64, T, uint64_t, x)

#define FROM_FLOAT(suffix, T)                                     \
    FROM_NUMBER(suffix, T)                                        \
    NK_UNARY_KERNEL(suffix##_to_u8, T, uint8_t, truncate_32(x))   \
    NK_UNARY_KERNEL(suffix##_to_u16, T, uint16_t, truncate_32(x)) \
    NK_UNARY_KERNEL(suffix##_to_i32, T, int32_t, truncate_32(x))  \
    NK_UNARY_KERNEL(suffix##_to_u32, T, uint32_t, truncate_64(x)) \
    NK_UNARY_KERNEL(suffix##_to_i64, T, int64_t, truncate_64(x))  \
    NK_UNARY_KERNEL(suffix##_to_u64, T, uint64_t, truncate_unsigned(x))

/* NOLINTBEGIN(bugprone-signed-char-misuse, cert-str34-c): int8_t is a number here. */
NK_EACH_SIGNED(FROM_INTEGER)
/* NOLINTEND(bugprone-signed-char-misuse, cert-str34-c) */
NK_EACH_UNSIGNED(FROM_INTEGER)
NK_EACH_FLOAT(FROM_FLOAT)

NK_INLINE void divide_by(const int64_t *values, int64_t divisor, int64_t rows, int64_t *out)
{
    for (int64_t i = 0; i < rows; i++) {
        /* Mirroring a negative value makes the division unsigned, and rounds it down. */
        const int64_t sign = values[i] >> 63;
        out[i] = (int64_t)((uint64_t)(values[i] ^ sign) / (uint64_t)divisor) ^ sign;
    }
}

/* Below 2^63, a product with the reciprocal is the quotient or one less. */
static void divide_by_any(const int64_t *values, uint64_t divisor, int64_t rows, int64_t *out)
{
    const uint64_t reciprocal = UINT64_MAX / divisor;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t sign = values[i] >> 63;
        const uint64_t size = (uint64_t)(values[i] ^ sign);
        const uint64_t guess = (uint64_t)((unsigned __int128)size * reciprocal >> 64);
        out[i] = (int64_t)(guess + (size - guess * divisor >= divisor)) ^ sign;
    }
}

/* The ratios of time units are spelled out, so that the compiler multiplies instead of dividing. */
static void floor_divide(const int64_t *values, int64_t divisor, int64_t rows, int64_t *out)
{
    const int64_t day = NK_SECONDS_PER_DAY;
    if (!(divisor & (divisor - 1)))
        divide_by(values, (int64_t)1 << __builtin_ctzll((uint64_t)divisor), rows, out);
    else if (divisor == 1000)
        divide_by(values, 1000, rows, out);
    else if (divisor == 1000000)
        divide_by(values, 1000000, rows, out);
    else if (divisor == 1000000000)
        divide_by(values, 1000000000, rows, out);
    else if (divisor == day)
        divide_by(values, day, rows, out);
    else if (divisor == day * 1000)
        divide_by(values, day * 1000, rows, out);
    else if (divisor == day * 1000000)
        divide_by(values, day * 1000000, rows, out);
    else if (divisor == day * 1000000000)
        divide_by(values, day * 1000000000, rows, out);
    else
        divide_by_any(values, (uint64_t)divisor, rows, out);
}

#define INTEGER_ROW(suffix)                                                                   \
    {                                                                                         \
        [NK_BOOL] = suffix##_to_bool, NK_SIGNLESS_ROW(suffix##_to), NK_FLOAT_ROW(suffix##_to) \
    }
#define FLOAT_ROW(suffix)                                                                         \
    {                                                                                             \
        [NK_BOOL] = suffix##_to_bool, [NK_INT8] = suffix##_to_u8, [NK_INT16] = suffix##_to_u16,   \
        [NK_INT32] = suffix##_to_i32, [NK_INT64] = suffix##_to_i64, NK_UNSIGNED_ROW(suffix##_to), \
        NK_FLOAT_ROW(suffix##_to)                                                                 \
    }

const nk_convert_kernels NK_VARIANT(nk_convert_kernels) = {
    .convert[NK_INT8] = INTEGER_ROW(i8),
    .convert[NK_INT16] = INTEGER_ROW(i16),
    .convert[NK_INT32] = INTEGER_ROW(i32),
    .convert[NK_INT64] = INTEGER_ROW(i64),
    .convert[NK_UINT8] = INTEGER_ROW(u8),
    .convert[NK_UINT16] = INTEGER_ROW(u16),
    .convert[NK_UINT32] = INTEGER_ROW(u32),
    .convert[NK_UINT64] = INTEGER_ROW(u64),
    .convert[NK_FLOAT32] = FLOAT_ROW(f32),
    .convert[NK_FLOAT64] = FLOAT_ROW(f64),
    .floor_divide = floor_divide,
};
