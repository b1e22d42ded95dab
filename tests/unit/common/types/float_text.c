#include "common/types/float_text.h"

#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

TEST(floats_agree_with_the_c_library_both_ways)
{
    for (uint64_t round = 0, seed = 3; round < 50000; round++) {
        uint64_t bits = test_random(&seed);
        char text[TARN_NUMBER_TEXT_BYTES + 1];
        double value, parsed;

        memcpy(&value, &bits, sizeof value);
        if (!(fabs(value) < 1e308))
            continue;
        text[tarn_format_float64(value, text)] = '\0';
        REQUIRE(strtod(text, NULL) == value, "%s for %a", text, value);
        snprintf(text, sizeof text, "%.*e", (int)(round % 22), value);
        REQUIRE(tarn_parse_float64(tarn_bytes_of(text), &parsed) && parsed == strtod(text, NULL),
                "%s", text);
    }
}
