#include "client/parquet/read/leaf.h"

#include "client/parquet/read/damage.h"

/* Levels and values are decoded this many at a time, so that each pass finds them in the cache. */
#define STEP_ENTRIES 4096
#define LEAST_STEP_ENTRIES 64
/* A footer's counts size no more than this before pages have borne them out. */
#define MOST_GUESSED_BYTES (32 * TARN_MIB)

void tarn_leaf_open(tarn_leaf *leaf, tarn_prefetch *prefetch, bool check_text)
{
    *leaf = (tarn_leaf){.at = prefetch->at,
                        .prefetch = prefetch,
                        .values = {.leaf = prefetch->at.leaf, .check_text = check_text}};
}

static void drop_page(tarn_leaf *leaf)
{
    tarn_values_close(&leaf->values);
    tarn_buffer_release(leaf->page);
    leaf->page = NULL;
    leaf->entries_left = 0;
}

void tarn_leaf_close(tarn_leaf *leaf)
{
    drop_page(leaf);
    tarn_pages_close(&leaf->pages);
    tarn_column_release(leaf->values.dictionary);
    leaf->values.dictionary = NULL;
}

static tarn_status enter_group(tarn_leaf *leaf, uint64_t row, tarn_error *err)
{
    const tarn_parquet_footer *footer = leaf->at.footer;

    tarn_leaf_close(leaf);
    leaf->at.group = tarn_parquet_footer_find_group(footer, row);
    leaf->row = footer->group_starts[leaf->at.group];
    leaf->group_end = footer->group_starts[leaf->at.group + 1];
    tarn_prefetch_advance(leaf->prefetch, leaf->at.group, 0);
    return tarn_pages_open(&leaf->pages, leaf->at, err);
}

static tarn_status load_dictionary(tarn_leaf *leaf, tarn_error *err)
{
    tarn_page page;

    TARN_TRY(tarn_pages_dictionary(&leaf->pages, &page, err));
    tarn_status status =
        tarn_values_read_dictionary(&leaf->values, (size_t)page.header.value_count, page.buffer,
                                    page.bytes, &leaf->values.dictionary, err);
    tarn_buffer_release(page.buffer);
    return status;
}

/* The deprecated BIT_PACKED encoding fills bytes from the top. Turns them around, in place. */
static void repack_levels(uint8_t *bytes, size_t count, unsigned width)
{
    for (size_t group = 0; group * 8 < count; group++, bytes += width) {
        size_t len = tarn_divide_up(TARN_MIN(count - group * 8, 8) * width, 8);
        uint64_t stored = 0;
        uint64_t turned = 0;
        memcpy(&stored, bytes, len);
        stored = __builtin_bswap64(stored);
        for (unsigned i = 0; i < 8; i++, stored <<= width)
            turned |= stored >> (64 - width) << i * width;
        memcpy(bytes, &turned, len);
    }
}

static tarn_status take_levels(const tarn_parquet_page_header *header, bool of_repetition,
                               uint8_t max_level, tarn_cursor *body, tarn_hybrid *out,
                               tarn_error *err)
{
    tarn_parquet_encoding encoding =
        of_repetition ? header->repetition_encoding : header->definition_encoding;
    unsigned width = tarn_unpack_width(max_level);
    size_t count = (size_t)header->value_count;

    if (header->kind == TARN_PAGE_DATA_V2) {
        int32_t len = of_repetition ? header->repetition_bytes : header->definition_bytes;
        *out = tarn_hybrid_over(tarn_cursor_take(body, (size_t)len), width);
    } else if (max_level == 0) {
        return TARN_OK;
    } else if (encoding == TARN_ENCODING_RLE) {
        *out = tarn_hybrid_over(tarn_cursor_take(body, tarn_cursor_uint(body, 4)), width);
    } else if (encoding == TARN_ENCODING_BIT_PACKED) {
        tarn_bytes packed = tarn_cursor_take(body, tarn_divide_up(count * width, 8));
        repack_levels((uint8_t *)packed.data, body->failed ? 0 : count, width);
        *out = tarn_hybrid_over_packed(packed, width);
    } else {
        return tarn_fail(err, TARN_UNSUPPORTED, "Parquet encoding %d is not one for levels",
                         (int)encoding);
    }
    return body->failed ? tarn_fail_damaged(err, "levels") : TARN_OK;
}

static tarn_status fail_too_many_rows(const tarn_leaf *leaf, tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "the pages of row group %zu hold too many rows",
                     leaf->at.group);
}

static tarn_status load_page(tarn_leaf *leaf, tarn_error *err)
{
    const tarn_parquet_node *node = leaf->at.leaf;
    tarn_page page;

    drop_page(leaf);
    TARN_TRY(tarn_pages_next(&leaf->pages, &page, err));
    leaf->page = page.buffer;
    size_t entries = (size_t)page.header.value_count;
    if (entries == 0)
        return TARN_OK;
    if (node->repeat_level == 0 && entries > leaf->group_end - leaf->row)
        return fail_too_many_rows(leaf, err);

    tarn_cursor body = tarn_cursor_over(page.bytes);
    TARN_TRY(take_levels(&page.header, true, node->repeat_level, &body, &leaf->repetitions, err));
    TARN_TRY(take_levels(&page.header, false, node->valid_level, &body, &leaf->definitions, err));
    if (tarn_encoding_uses_dictionary(page.header.encoding) && !leaf->values.dictionary &&
        body.left > 0 && node->field->type.kind != TARN_TYPE_NULL)
        TARN_TRY(load_dictionary(leaf, err));
    tarn_prefetch_advance(leaf->prefetch, leaf->at.group, leaf->pages.offset);
    TARN_TRY(tarn_values_open(&leaf->values, page.header.encoding, page.buffer,
                              (tarn_bytes){body.at, body.left}, err));
    leaf->entries_left = entries;
    return TARN_OK;
}

/* Takes at most a step of the page's entries. With no output, it passes over them. */
static tarn_status take_entries(tarn_leaf *leaf, size_t entries, tarn_leaf_output *output,
                                tarn_error *err)
{
    uint8_t valid_level = leaf->at.leaf->valid_level;
    uint8_t levels[STEP_ENTRIES + TARN_UNPACK_SLACK];

    leaf->entries_left -= entries;
    if (output)
        return tarn_leaf_output_add(output, entries, &leaf->definitions, &leaf->values, err);
    if (valid_level == 0 || tarn_hybrid_skip_repeats(&leaf->definitions, entries, valid_level))
        return tarn_values_skip(&leaf->values, entries, err);
    if (!tarn_hybrid_read_8(&leaf->definitions, entries, levels))
        return tarn_fail_damaged(err, "definition levels");
    return tarn_values_skip(&leaf->values, tarn_levels_count_at_least(levels, entries, valid_level),
                            err);
}

/* Outside lists, each entry is a row. */
static tarn_status take_single_rows(tarn_leaf *leaf, size_t rows, tarn_leaf_output *output,
                                    tarn_error *err)
{
    for (size_t part; rows > 0; rows -= part, leaf->row += part) {
        while (leaf->entries_left == 0)
            TARN_TRY(load_page(leaf, err));
        part = TARN_MIN(rows, TARN_MIN(leaf->entries_left, STEP_ENTRIES));
        TARN_TRY(take_entries(leaf, part, output, err));
    }
    return TARN_OK;
}

/* A little more than the entries that rows of this chunk have on average. */
static size_t guess_entries(const tarn_leaf *leaf, size_t rows)
{
    double entries = (double)TARN_MAX(tarn_chunk_metadata(leaf->at)->value_count, 0);
    double guess = (double)rows * entries / (double)tarn_chunk_rows(leaf->at) * 1.05;
    size_t most = MOST_GUESSED_BYTES / (tarn_type_width(&leaf->at.leaf->field->type) + 1);

    return (size_t)TARN_MIN(guess + LEAST_STEP_ENTRIES, (double)most) + 1;
}

/* Decodes some repetition levels, and keeps those before the row after the next *rows. */
static tarn_status take_repetitions(tarn_leaf *leaf, size_t count, bool at_row, size_t *rows,
                                    uint8_t *levels, size_t *kept, tarn_error *err)
{
    tarn_hybrid before = leaf->repetitions;

    if (!tarn_hybrid_read_8(&leaf->repetitions, count, levels) || (at_row && levels[0] != 0) ||
        tarn_levels_count_at_least(levels, count, leaf->at.leaf->repeat_level + 1) > 0)
        return tarn_fail_damaged(err, "repetition levels");
    *kept = tarn_levels_cut_rows(levels, count, rows);
    if (*kept < count) {
        leaf->repetitions = before;
        tarn_hybrid_skip(&leaf->repetitions, *kept);
    }
    return TARN_OK;
}

/* A row ends where the next one starts, and without a page index that can be pages later. */
static tarn_status take_list_rows(tarn_leaf *leaf, size_t rows, size_t batch_rows,
                                  tarn_leaf_output *output, tarn_error *err)
{
    uint8_t levels[STEP_ENTRIES + TARN_UNPACK_SLACK];
    size_t expected = guess_entries(leaf, batch_rows);
    size_t step = guess_entries(leaf, rows);

    leaf->row += rows;
    for (bool at_row = true;;) {
        if (leaf->entries_left == 0) {
            if (rows == 0 && (leaf->pages.index || !tarn_pages_have_more(&leaf->pages)))
                return TARN_OK;
            TARN_TRY(load_page(leaf, err));
            at_row |= leaf->pages.index != NULL;
            continue;
        }
        size_t count = TARN_MIN(leaf->entries_left, TARN_MIN(step, STEP_ENTRIES));
        size_t kept = 0;
        TARN_TRY(take_repetitions(leaf, count, at_row, &rows, levels, &kept, err));
        if (output) {
            TARN_TRY(tarn_leaf_output_reserve(output, kept, expected, err));
            memcpy(output->levels.repetitions->data + output->levels.count, levels, kept);
        }
        TARN_TRY(take_entries(leaf, kept, output, err));
        if (kept < count)
            return leaf->row < leaf->group_end ? TARN_OK : fail_too_many_rows(leaf, err);
        at_row = false;
        step = count * 2;
    }
}

static tarn_status take_rows(tarn_leaf *leaf, size_t rows, size_t batch_rows,
                             tarn_leaf_output *output, tarn_error *err)
{
    if (rows == 0)
        return TARN_OK;
    if (leaf->at.leaf->repeat_level > 0)
        return take_list_rows(leaf, rows, batch_rows, output, err);
    if (output)
        TARN_TRY(tarn_leaf_output_reserve(output, rows, batch_rows, err));
    return take_single_rows(leaf, rows, output, err);
}

static tarn_status seek(tarn_leaf *leaf, uint64_t row, tarn_error *err)
{
    const uint64_t unknown = UINT64_MAX;
    bool in_list = leaf->at.leaf->repeat_level > 0;

    if (row >= leaf->group_end)
        TARN_TRY(enter_group(leaf, row, err));
    if (row > leaf->row && (in_list || row - leaf->row >= leaf->entries_left)) {
        uint64_t top = leaf->at.footer->group_starts[leaf->at.group];
        uint64_t start = in_list ? unknown : leaf->row + leaf->entries_left - top;
        if (start != row - top)
            TARN_TRY(tarn_pages_seek(&leaf->pages, row - top, &start, err));
        if (start != unknown) {
            drop_page(leaf);
            leaf->row = top + start;
        }
    }
    return take_rows(leaf, row - leaf->row, 0, NULL, err);
}

tarn_status tarn_leaf_read(tarn_leaf *leaf, tarn_row_range rows, size_t batch_rows,
                           tarn_leaf_output *output, tarn_error *err)
{
    for (uint64_t row = rows.start; row < rows.end; row = leaf->row) {
        TARN_TRY(seek(leaf, row, err));
        TARN_TRY(
            take_rows(leaf, TARN_MIN(rows.end, leaf->group_end) - row, batch_rows, output, err));
    }
    if (leaf->entries_left == 0)
        drop_page(leaf);
    return TARN_OK;
}
