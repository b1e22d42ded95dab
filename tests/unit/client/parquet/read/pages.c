/* Pages that Tarn's writer never makes, spelled out byte by byte. */
#include "client/parquet/write/metadata.h"
#include "client/parquet/write/thrift.h"
#include "tests/support/parquet.h"

#define BODY(text) .body = {(const uint8_t *)(text), sizeof(text) - 1}
/* A run with its length in front, as version 1 pages hold levels: 8 packed values, or repeats. */
#define PACKED(byte) "\2\0\0\0\3" byte
#define RUN(twice_count, value) "\2\0\0\0" twice_count value
#define INT(byte) byte "\0\0\0"

typedef struct {
    int32_t count;
    tarn_bytes body;
    tarn_parquet_encoding encoding;
    tarn_parquet_page_kind kind;
    bool has_bit_packed_levels;
} page;

typedef struct {
    const char *name;
    const char *schema;
    uint64_t rows;
    page pages[3];
    const char *expected; /* the rows, or part of the message */
    tarn_status status;
    tarn_row_range range; /* {0}: all */
} example;

static const example examples[] = {
    {"levels packed from the top bit",
     "a int32",
     3,
     {{3, BODY("\xa0" INT("\7") INT("\6")), .has_bit_packed_levels = true}},
     .expected = "7; null; 6"},
    {"a row across three pages",
     "a list<int32 not null> not null",
     2,
     {{1, BODY(RUN("\2", "\0") RUN("\2", "\1") INT("\1"))},
      {1, BODY(RUN("\2", "\1") RUN("\2", "\1") INT("\2"))},
      {2, BODY(PACKED("\1") RUN("\4", "\1") INT("\3") INT("\4"))}},
     .expected = "[1,2,3]; [4]"},
    {"skipping a row that spans pages",
     "a list<int32 not null> not null",
     2,
     {{1, BODY(RUN("\2", "\0") RUN("\2", "\1") INT("\1"))},
      {2, BODY(PACKED("\1") RUN("\4", "\1") INT("\3") INT("\4"))}},
     .expected = "[4]",
     .range = {1, 2}},
    {"pages that are skipped are not decoded",
     "a int32 not null",
     6,
     {{5, BODY("x")}, {1, BODY(INT("\5"))}},
     .expected = "5",
     .range = {5, 6}},
    {"empty pages, and pages of another kind",
     "a int32 not null",
     1,
     {{0, BODY("")}, {9, BODY("xyz"), .kind = TARN_PAGE_INDEX}, {1, BODY(INT("\5"))}},
     .expected = "5"},
    {"ids of no bits",
     "a int32 not null",
     3,
     {{1, BODY(INT("\7")), .kind = TARN_PAGE_DICTIONARY},
      {3, BODY("\0\3"), .encoding = TARN_ENCODING_PLAIN_DICTIONARY}},
     .expected = "7; 7; 7"},
    {"a last group of ids with no padding",
     "a int32 not null",
     2,
     {{2, BODY(INT("\7") INT("\6")), .kind = TARN_PAGE_DICTIONARY},
      {2, BODY("\4\3\1"), .encoding = TARN_ENCODING_RLE_DICTIONARY}},
     .expected = "6; 7"},
    {"a last miniblock with no padding, and junk widths after it",
     "a int32 not null",
     3,
     {{3, BODY("\x80\1\4\3\x0e\1\2\xff\xff\xff\x0c"),
       .encoding = TARN_ENCODING_DELTA_BINARY_PACKED}},
     .expected = "7; 6; 8"},
    {"only nulls, and no dictionary",
     "a int32",
     2,
     {{2, BODY(RUN("\4", "\0")), .encoding = TARN_ENCODING_RLE_DICTIONARY}},
     .expected = "null; null"},
    {"an id past the dictionary",
     "a int32 not null",
     1,
     {{1, BODY(INT("\7")), .kind = TARN_PAGE_DICTIONARY},
      {1, BODY("\1\2\1"), .encoding = TARN_ENCODING_RLE_DICTIONARY}},
     .expected = "dictionary ids",
     .status = TARN_CORRUPT},
    {"a huge dictionary in a few bytes",
     "a string not null",
     1,
     {{INT32_MAX, BODY(INT("\0")), .kind = TARN_PAGE_DICTIONARY},
      {1, BODY("\1\2\0"), .encoding = TARN_ENCODING_RLE_DICTIONARY}},
     .expected = "claims 2147483647 values",
     .status = TARN_CORRUPT},
    {"ids with no dictionary",
     "a int32 not null",
     1,
     {{1, BODY("\1\2\0"), .encoding = TARN_ENCODING_RLE_DICTIONARY}},
     .expected = "lacks its dictionary",
     .status = TARN_CORRUPT},
    {"a string longer than its page",
     "a string not null",
     1,
     {{1, BODY("\xff\xff\xff\xff"
               "a")}},
     .expected = "values are damaged",
     .status = TARN_CORRUPT},
    {"a string that is not UTF-8",
     "a string not null",
     2,
     {{2, BODY(INT("\2") "x\xc3" INT("\1") "\xa9")}},
     .expected = "byte 0xc3 after \"x\"",
     .status = TARN_INVALID},
    {"a decimal with too many digits",
     "a decimal(2,1) not null",
     1,
     {{1, BODY(INT("\144"))}},
     .expected = "10.0 has more than the 2 digits",
     .status = TARN_INVALID},
    {"too few rows",
     "a int32 not null",
     2,
     {{1, BODY(INT("\1"))}},
     .expected = "too few rows",
     .status = TARN_CORRUPT},
    {"too many rows",
     "a int32 not null",
     1,
     {{2, BODY(INT("\1") INT("\2"))}},
     .expected = "too many rows",
     .status = TARN_CORRUPT},
    {"too many lists",
     "a list<int32 not null> not null",
     1,
     {{2, BODY(RUN("\4", "\0") RUN("\4", "\0"))}},
     .expected = "too many rows",
     .status = TARN_CORRUPT},
    {"a first entry that continues a list",
     "a list<int32 not null> not null",
     1,
     {{1, BODY(RUN("\2", "\1") RUN("\2", "\1") INT("\1"))}},
     .expected = "repetition levels",
     .status = TARN_CORRUPT},
    {"items in a null list",
     "a list<int32 not null>",
     1,
     {{2, BODY(PACKED("\2") PACKED("\x08") INT("\1"))}},
     .expected = "contradict",
     .status = TARN_CORRUPT},
    {"an encoding from the future",
     "a int32 not null",
     1,
     {{1, BODY(INT("\1")), .encoding = 99}},
     .expected = "encoding 99 is unknown",
     .status = TARN_UNSUPPORTED},
};

static void put_page(const page *spec, tarn_builder *out)
{
    tarn_thrift_struct header = {.out = out};
    int32_t levels = spec->has_bit_packed_levels ? TARN_ENCODING_BIT_PACKED : TARN_ENCODING_RLE;

    tarn_thrift_put_i32(&header, 1, (int32_t)spec->kind);
    tarn_thrift_put_i32(&header, 2, (int32_t)spec->body.len);
    tarn_thrift_put_i32(&header, 3, (int32_t)spec->body.len);
    tarn_thrift_struct details =
        tarn_thrift_put_struct(&header, spec->kind == TARN_PAGE_DICTIONARY ? 7 : 5);
    tarn_thrift_put_i32(&details, 1, spec->count);
    tarn_thrift_put_i32(&details, 2, (int32_t)spec->encoding);
    tarn_thrift_put_i32(&details, 3, levels);
    tarn_thrift_put_i32(&details, 4, levels);
    tarn_thrift_put_stop(&details);
    tarn_thrift_put_stop(&header);
    tarn_builder_append(out, spec->body.data, spec->body.len);
}

static void put_file(tarn_arena *arena, const example *spec, tarn_builder *out)
{
    tarn_file_plan plan;
    tarn_chunk_record record = {.chunk.data_page_offset = TARN_PARQUET_MAGIC_BYTES};

    OK(tarn_file_plan_make(arena, test_schema(arena, spec->schema), &plan, &err));
    tarn_builder_text(out, TARN_PARQUET_MAGIC);
    for (size_t i = 0; i < TARN_COUNT(spec->pages) && spec->pages[i].body.data; i++) {
        put_page(&spec->pages[i], out);
        record.chunk.value_count +=
            spec->pages[i].kind == TARN_PAGE_DATA ? spec->pages[i].count : 0;
    }
    size_t footer_start = out->len;
    record.chunk.physical = plan.leaves[0].physical;
    record.chunk.compressed_bytes = (int64_t)footer_start - TARN_PARQUET_MAGIC_BYTES;
    tarn_metadata_put_footer(
        &(tarn_file_record){
            .plan = &plan, .group_count = 1, .group_rows = &spec->rows, .chunks = &record},
        out);
    tarn_builder_append(out, &(uint32_t){(uint32_t)(out->len - footer_start)}, sizeof(uint32_t));
    tarn_builder_text(out, TARN_PARQUET_MAGIC);
}

TEST_EACH(unusual_pages_are_read_and_damaged_ones_refused, TARN_COUNT(examples))
{
    const example *spec = &examples[_i];
    tarn_row_range rows = spec->range.end ? spec->range : (tarn_row_range){0, spec->rows};
    tarn_arena arena = {0};
    test_parquet file = {0};
    tarn_column *column = NULL;
    tarn_error failure = {0};

    put_file(&arena, spec, &file.bytes);
    OK(test_parquet_open(&file, false, &err));
    tarn_status status = test_parquet_read(&file, 0, rows, &column, &failure);
    REQUIRE(status == spec->status, "%s: status %d, %s", spec->name, status, failure.message);
    if (status == TARN_OK)
        test_column_is(column, spec->expected);
    else
        REQUIRE(strstr(failure.message, spec->expected), "%s: %s", spec->name, failure.message);
    tarn_column_release(column);
    test_parquet_close(&file);
    tarn_arena_free(&arena);
}
