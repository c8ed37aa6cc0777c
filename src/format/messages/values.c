/* A cell's text as a value of its column's type. Nothing but a time's last digits is lost on the way. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "format/csv/numbers.h"
#include "format/messages/cells.h"
#include "kernel/calendar.h"

enum {
    DIGITS_OF_A_WORD = 20
};

static bool spell(nk_csv_word text, nk_csv_number *out)
{
    const nk_csv_options options = nk_csv_options_default();
    *out = nk_csv_number_spell(&options, text);
    return out->spelling != NK_CSV_NO_NUMBER && out->spelling != NK_CSV_ODDITY;
}

/* The number times 10^shift, rounded down, from its digits. `is_exact` if no fraction is lost. */
static bool scaled(const nk_csv_number *number, int shift, nk_int128 *out, bool *is_exact)
{
    if (number->spelling == NK_CSV_INFINITE)
        return false;
    nk_int128 whole = 0;
    int64_t left = number->digits + number->exponent + shift;
    *is_exact = true;
    if (number->exponent + shift == 0 && !number->overflows) {
        *out = number->negative ? -(nk_int128)number->mantissa : number->mantissa;
        return true;
    }
    for (int64_t i = 0; i < number->span.length && whole <= UINT64_MAX; i++) {
        const int digit = number->span.data[i] - '0';
        if (digit < 0 || digit > 9)
            continue;
        if (left-- > 0)
            whole = whole * 10 + digit;
        else
            *is_exact &= digit == 0;
    }
    for (left = NK_MIN(left, DIGITS_OF_A_WORD); left > 0 && whole <= UINT64_MAX; left--)
        whole *= 10;
    *out = number->negative ? -whole - !*is_exact : whole;
    return whole <= UINT64_MAX;
}

static bool read_bool(nk_csv_word text, uint8_t *out)
{
    *out = (text.length == 4 && strncasecmp(text.data, "true", 4) == 0) ||
           (text.length == 1 && *text.data == '1');
    return *out || (text.length == 5 && strncasecmp(text.data, "false", 5) == 0) ||
           (text.length == 1 && *text.data == '0');
}

static bool read_integer(nk_type type, nk_csv_word text, void *out)
{
    nk_csv_number number;
    nk_int128 value;
    bool is_exact;
    if (!spell(text, &number) || !scaled(&number, 0, &value, &is_exact) || !is_exact)
        return false;
    const int width = nk_type_width(type);
    const nk_int128 above = value >> (8 * width - nk_type_is_signed(type));
    memcpy(out, &value, (size_t)width);
    return above == 0 || (above == -1 && nk_type_is_signed(type));
}

static bool read_float(nk_type type, nk_csv_word text, void *out)
{
    nk_csv_number number;
    if (!spell(text, &number))
        return false;
    const double value = nk_csv_number_value(NK_CSV_NEAREST, &number);
    if (type.id == NK_FLOAT32)
        *(float *)out = (float)value;
    else
        *(double *)out = value;
    return number.spelling == NK_CSV_INFINITE || !isinf(type.id == NK_FLOAT32 ? (float)value : value);
}

static bool read_date(const nk_time_format *iso, nk_csv_word text, int32_t *out)
{
    const int64_t day = 86400;
    nk_parsed_time time;
    if (!nk_time_parse(iso, text.data, text.length, &time))
        return false;
    *out = (int32_t)nk_floor_divide(time.seconds, day);
    return time.seconds % day == 0 && time.nanoseconds == 0 && time.offset == NK_NO_OFFSET;
}

static bool read_time(const nk_message_column *column, const nk_time_format *iso, nk_csv_word text,
                      int64_t *out)
{
    nk_csv_number number;
    nk_parsed_time time;
    nk_int128 ticks;
    bool is_exact;
    if (spell(text, &number)) {
        if (!column->is_counted ||
            !scaled(&number, 3 * (column->type.unit - (int)column->counted), &ticks, &is_exact))
            return false;
    } else {
        const char *zone = nk_type_zone(column->type);
        const int64_t per_second = nk_unit_per_second(column->type.unit);
        if (!nk_time_parse(iso, text.data, text.length, &time) ||
            (time.offset == NK_NO_OFFSET && zone && strcmp(zone, "UTC") != 0))
            return false;
        ticks = (nk_int128)time.seconds * per_second + time.nanoseconds * per_second / 1000000000;
    }
    *out = (int64_t)ticks;
    return ticks > INT64_MIN && ticks <= INT64_MAX;
}

bool nk_message_value(const nk_message_column *column, const nk_time_format *iso, nk_csv_word text, void *out)
{
    const nk_type type = column->type;
    if (type.id == NK_BOOL)
        return read_bool(text, out);
    if (nk_type_is_integer(type))
        return read_integer(type, text, out);
    if (nk_type_is_float(type))
        return read_float(type, text, out);
    return type.id == NK_DATE ? read_date(iso, text, out) : read_time(column, iso, text, out);
}
