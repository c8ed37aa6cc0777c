/* Long text is checked in another way than short text, and the two must agree. */
#include <string.h>

#include "kernel/utf8.h"
#include "support/harness.h"

static void long_text_is_judged_as_short_text_is(void **state)
{
    static const uint8_t EDGES[] = {0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1,
                                    0xc2, 0xe0, 0xe1, 0xed, 0xf0, 0xf4, 0xf5};
    static const int PLACES[] = {0, 61, 63, 126, 254, 255, 296};
    const int edges = NK_COUNT(EDGES);
    char text[300];
    int valid = 0;
    for (int choice = 0; choice < edges * edges * edges * edges; choice++) {
        char part[4];
        for (int i = 0, rest = choice; i < NK_COUNT(part); i++, rest /= edges)
            part[i] = (char)EDGES[rest % edges];
        const bool expected = nk_utf8_valid(part, sizeof part);
        valid += expected;
        for (int i = 0; i < NK_COUNT(PLACES); i++) {
            if (!expected && i != choice % NK_COUNT(PLACES))
                continue;
            memset(text, 'a', sizeof text);
            memcpy(text + PLACES[i], part, sizeof part);
            assert_int_equal(nk_utf8_valid(text, sizeof text), expected);
        }
    }
    assert_true(valid > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(long_text_is_judged_as_short_text_is)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
