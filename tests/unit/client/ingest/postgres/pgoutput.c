#include "client/ingest/postgres/pgoutput.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }
#define ZEROS "\0\0\0\0\0\0\0\0"
#define FRAME(message) BYTES("w" ZEROS ZEROS ZEROS message)

enum {
    KEEPALIVE,
    BEGIN,
    COMMIT,
    RELATION,
    UPDATE,
    DELETE,
    TRUNCATE
};

/* Octal escapes, as no letter after one can lengthen it. */
static const tarn_bytes frames[] = {
    [KEEPALIVE] = BYTES("k\0\0\0\1\0\0\0\2" ZEROS "\1"),
    [BEGIN] = FRAME("B\0\0\0\0\0\0\1\0" ZEROS "\377\0\0\7"),
    [COMMIT] = FRAME("C\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\50\0\0\0\0\0\0\0\5"),
    [RELATION] = FRAME("R\0\0\100\0public\0t\0i\0\2\1id\0" ZEROS "\0note\0" ZEROS),
    [UPDATE] = FRAME("U\0\0\100\0K\0\2t\0\0\0\1anN\0\2t\0\0\0\0u"),
    [DELETE] = FRAME("D\0\0\100\0O\0\1n"),
    [TRUNCATE] = FRAME("T\0\0\0\2\0\0\0\100\0\0\0\100\1"),
};

static pgoutput_decoder decoder;

static pgoutput_message decoded(size_t index)
{
    pgoutput_message message;

    OK(pgoutput_decode(&decoder, frames[index], &message, &err));
    return message;
}

static bool holds(pgoutput_cell cell, const char *text)
{
    return cell.presence == PGOUTPUT_TEXT && tarn_bytes_equal(cell.text, tarn_bytes_of(text));
}

TEST(a_transaction_runs_from_the_start_of_its_commit_record_to_the_end)
{
    ck_assert(decoded(KEEPALIVE).position == 0x100000002 && decoded(KEEPALIVE).wants_reply);
    ck_assert(decoded(BEGIN).position == 0x100 && decoded(BEGIN).xid == 0xff000007);
    ck_assert(decoded(COMMIT).position == 0x128 && decoded(COMMIT).time_us == 946684800000005);
}

TEST(changes_tell_null_empty_and_unchanged_apart)
{
    pgoutput_message relation = decoded(RELATION), update = decoded(UPDATE);

    ck_assert(relation.relation == 16384 && relation.identity == 'i' && relation.count == 2);
    ck_assert(relation.columns[0].in_identity && !relation.columns[1].in_identity);
    ck_assert_str_eq(relation.columns[1].name, "note");
    ck_assert(holds(update.old_row.cells[0], "a") && holds(update.new_row.cells[0], ""));
    ck_assert_int_eq(update.old_row.cells[1].presence, PGOUTPUT_NULL);
    ck_assert_int_eq(update.new_row.cells[1].presence, PGOUTPUT_UNCHANGED);
    ck_assert(decoded(DELETE).old_row.count == 1 && !decoded(DELETE).new_row.cells);

    pgoutput_message truncate = decoded(TRUNCATE);
    ck_assert(truncate.count == 2 && pgoutput_truncated(&truncate, 1) == 16385);
}

TEST_EACH(a_message_of_any_other_length_is_refused, TARN_COUNT(frames))
{
    pgoutput_message message;

    for (size_t len = 0; len <= frames[_i].len + 1; len++)
        if (len != frames[_i].len)
            FAILS(pgoutput_decode(&decoder, (tarn_bytes){frames[_i].data, len}, &message, &err),
                  TARN_CORRUPT, "not valid");
}

TEST(copy_undoes_its_escapes)
{
    uint8_t line[] = "plain\t\\N\t\\\\N\ta\\tb\\n\t\n";
    pgoutput_tuple row;

    FAILS(pgoutput_decode_copy(&decoder, line, 3, &row, &err), TARN_CORRUPT, "cut short");
    OK(pgoutput_decode_copy(&decoder, line, sizeof line - 1, &row, &err));
    ck_assert_uint_eq(row.count, 5);
    ck_assert(holds(row.cells[0], "plain") && row.cells[1].presence == PGOUTPUT_NULL);
    ck_assert(holds(row.cells[2], "\\N") && holds(row.cells[3], "a\tb\n") &&
              holds(row.cells[4], ""));
}

TEST(positions_compare_as_numbers)
{
    ck_assert(pgoutput_position_parse("0/123") > pgoutput_position_parse("0/23"));
    ck_assert(pgoutput_position_parse("10/0") > pgoutput_position_parse("F/FFFFFFFF"));
    ck_assert_str_eq(pgoutput_position_format(0x16B374D848).text, "16/B374D848");
}
