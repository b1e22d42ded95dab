#include "common/connect/message.h"
#include "tarn/v1/catalog.pb-c.h"
#include "tests/support/test.h"

#define CHECK(literal)                                              \
    tarn_message_check(&tarn__v1__create_table_request__descriptor, \
                       (tarn_bytes){(const uint8_t *)(literal), sizeof(literal) - 1}, &err)

TEST(strings_must_be_text_at_any_depth)
{
    OK(CHECK("\x0a\x02\xc3\xa9"));
    FAILS(CHECK("\x0a\x03x\0y"), TARN_INVALID, "CreateTableRequest.name must be UTF-8");
    FAILS(CHECK("\x1a\x03\x0a\x01\xff"), TARN_INVALID, "Field.name must be UTF-8");
}

TEST(unknown_fields_pass_and_cut_ones_do_not)
{
    OK(CHECK("\xfa\x07\x01\xff"));
    FAILS(CHECK("\x0a\x05xy"), TARN_INVALID, "not a valid tarn.v1.CreateTableRequest");
    FAILS(CHECK("\x0b"), TARN_INVALID, "not a valid");
}
