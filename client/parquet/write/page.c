#include "client/parquet/write/page.h"

#include "client/parquet/write/encode.h"

#include <math.h>

#define DICTIONARY_MIN_VALUES 16
#define DISTINCT_MAX_ENTRIES 4096
/* A trial takes a sixteenth of the chunk, within these limits. Text shows its repeats later. */
#define TRIAL_MIN_BYTES (2 * TARN_KIB)
#define TRIAL_MIN_TEXT_BYTES (16 * TARN_KIB)
#define TRIAL_MAX_BYTES (32 * TARN_KIB)
#define PAGES_PER_TRIAL 32

/* A way that is slower to write and read must come to less than this share of the quicker's size.
 */
#define DICTIONARY_SHARE 0.75
#define DELTA_SHARE 0.85
#define ENTROPY_SHARE 0.92
#define FULL_SHARE 0.88
/* The many short matches in text treble the time to write it, and double that to read it. */
#define FULL_TEXT_SHARE 0.75

static bool is_integer(const tarn_plan_leaf *leaf)
{
    return leaf->physical == TARN_PARQUET_INT32 || leaf->physical == TARN_PARQUET_INT64;
}

/* Leaves in `body` the values as deltas, if they are integers and that makes them smaller. */
static bool try_deltas(tarn_page_encoder *encoder, const tarn_page_values *values)
{
    if (!is_integer(encoder->leaf) || encoder->leaf->avoids_deltas || encoder->deltas_are_wide)
        return false;
    encoder->body.len = 0;
    tarn_encode_deltas(values, &encoder->body);
    encoder->deltas_are_wide = (double)encoder->body.len >= DELTA_SHARE * (double)values->data.len;
    return !encoder->deltas_are_wide;
}

/*
 * Fills the dictionary with a sample, and foresees its size from how often the sample's second
 * half still brings new values: of N equally likely values with d known, the share is 1 - d / N.
 */
static bool dictionary_pays(tarn_page_encoder *encoder, const tarn_shredded_page *page,
                            uint16_t *ids)
{
    const tarn_page_values *values = &page->values;
    const tarn_page_values *entries = &encoder->dictionary.entries;
    double pages = (double)encoder->chunk_rows / (double)page->rows;
    double total = pages * (double)values->count;
    /* Enough to meet a few dozen repeats if there are so few values that a dictionary can pay. */
    size_t half = TARN_MIN(values->count / 2, (size_t)(4 * sqrt(total)));

    if (encoder->leaf->physical == TARN_PARQUET_BOOLEAN || half == 0 ||
        total < DICTIONARY_MIN_VALUES)
        return false;
    tarn_dictionary_reset(&encoder->dictionary, values->width);
    if (!tarn_dictionary_add(&encoder->dictionary, values, 0, half, ids))
        return false;
    double halfway = (double)entries->count;
    if (!tarn_dictionary_add(&encoder->dictionary, values, half, 2 * half, ids))
        return false;

    double known = (double)entries->count;
    double new_share = (known - halfway) / (double)half;
    double distinct = known + new_share * (total - 2 * (double)half);
    if (new_share < 1)
        distinct = TARN_MIN(distinct, TARN_MAX(known, (halfway + known) / 2 / (1 - new_share)));
    double entry_bytes = distinct * (double)tarn_page_values_size(entries) / known;
    if (distinct > TARN_DICTIONARY_MAX_ENTRIES || entry_bytes > TARN_DICTIONARY_MAX_BYTES)
        return false;

    double id_bytes = total * tarn_encode_bit_width((uint64_t)distinct - 1) / 8;
    size_t otherwise = try_deltas(encoder, values) ? encoder->body.len : values->data.len;
    return entry_bytes + id_bytes < DICTIONARY_SHARE * pages * (double)otherwise;
}

/* Leaves the values' ids in `body`, while the chunk has a dictionary with room for them. */
static bool try_dictionary(tarn_page_encoder *encoder, const tarn_shredded_page *page)
{
    const tarn_page_values *values = &page->values;
    tarn_dictionary *dictionary = &encoder->dictionary;
    size_t entries_before = dictionary->entries.count;
    bool is_undecided = encoder->dictionary_state == TARN_DICTIONARY_UNDECIDED;

    if (encoder->dictionary_state == TARN_DICTIONARY_CLOSED || (is_undecided && values->count == 0))
        return false;
    uint16_t *ids = (uint16_t *)tarn_builder_reserve(&encoder->ids, values->count * sizeof *ids +
                                                                        TARN_VALUES_PADDING);
    if (!ids || (is_undecided && !dictionary_pays(encoder, page, ids)) ||
        !tarn_dictionary_add(dictionary, values, 0, values->count, ids)) {
        tarn_dictionary_truncate(dictionary, entries_before);
        encoder->dictionary_state = TARN_DICTIONARY_CLOSED;
        encoder->pages_until_trial = 0;
        return false;
    }
    encoder->dictionary_state = TARN_DICTIONARY_IN_USE;
    encoder->body.len = 0;
    tarn_encode_ids(ids, values->count, dictionary->entries.count, &encoder->body);
    return true;
}

static tarn_bytes plain_values(tarn_page_encoder *encoder, const tarn_page_values *values)
{
    encoder->body.len = 0;
    if (encoder->leaf->physical == TARN_PARQUET_BOOLEAN)
        tarn_encode_bools(values, &encoder->body);
    else if (values->width == 0)
        tarn_encode_byte_arrays(values, &encoder->body);
    else
        return tarn_builder_bytes(&values->data);
    return tarn_builder_bytes(&encoder->body);
}

/* Sets *body to what follows `head` in the page. */
static tarn_parquet_encoding encode_values(tarn_page_encoder *encoder,
                                           const tarn_shredded_page *page, tarn_bytes *body)
{
    const tarn_page_values *values = &page->values;

    if (try_dictionary(encoder, page)) {
        *body = tarn_builder_bytes(&encoder->body);
        return TARN_ENCODING_RLE_DICTIONARY;
    }
    if (values->count > 1 && values->width == 0 && !encoder->leaf->avoids_deltas) {
        tarn_encode_deltas(values, &encoder->head);
        *body = tarn_builder_bytes(&values->data);
        return TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY;
    }
    if (values->count > 1 && try_deltas(encoder, values)) {
        *body = tarn_builder_bytes(&encoder->body);
        return TARN_ENCODING_DELTA_BINARY_PACKED;
    }
    *body = plain_values(encoder, values);
    return TARN_ENCODING_PLAIN;
}

static void put_levels(const tarn_builder *levels, uint8_t max_level, tarn_builder *out)
{
    size_t start = out->len;
    uint32_t len = 0;

    if (max_level == 0)
        return;
    tarn_builder_append(out, &len, sizeof len);
    tarn_encode_levels(tarn_builder_bytes(levels), max_level, out);
    len = (uint32_t)(out->len - start - sizeof len);
    if (!out->failed)
        memcpy(out->data + start, &len, sizeof len);
}

static tarn_status compress(tarn_page_encoder *encoder, tarn_effort effort, tarn_bytes head,
                            tarn_bytes body, tarn_error *err)
{
    encoder->compressed.len = 0;
    return tarn_codec_compress(encoder->compression, effort, head, body, &encoder->compressed, err);
}

/* Settles the effort for the next pages by trying each on the end of this one. */
static tarn_status run_trial(tarn_page_encoder *encoder, size_t page_rows, tarn_bytes body,
                             tarn_error *err)
{
    size_t chunk_bytes = body.len * encoder->chunk_rows / page_rows;
    bool is_text = encoder->header.encoding == TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY;
    size_t least = is_text ? TRIAL_MIN_TEXT_BYTES : TRIAL_MIN_BYTES;
    size_t len = TARN_MIN(TARN_MAX(chunk_bytes / 16, least), TARN_MIN(body.len, TRIAL_MAX_BYTES));
    tarn_bytes sample = {body.data + body.len - len, len};
    double size = (double)len;

    /* A page this small costs less to compress than to try, and says little of those to come. */
    encoder->effort = TARN_EFFORT_FULL;
    encoder->pages_until_trial = 1;
    if (body.len <= least || !tarn_compression_has_efforts(encoder->compression))
        return TARN_OK;

    encoder->effort = TARN_EFFORT_STORE;
    TARN_TRY(compress(encoder, TARN_EFFORT_ENTROPY, (tarn_bytes){0}, sample, err));
    if ((double)encoder->compressed.len < ENTROPY_SHARE * size) {
        encoder->effort = TARN_EFFORT_ENTROPY;
        size = (double)encoder->compressed.len;
    }
    TARN_TRY(compress(encoder, TARN_EFFORT_FULL, (tarn_bytes){0}, sample, err));
    if ((double)encoder->compressed.len < (is_text ? FULL_TEXT_SHARE : FULL_SHARE) * size)
        encoder->effort = TARN_EFFORT_FULL;
    encoder->pages_until_trial = PAGES_PER_TRIAL;
    return TARN_OK;
}

static tarn_status finish_page(tarn_page_encoder *encoder, tarn_effort effort, tarn_bytes body,
                               tarn_error *err)
{
    tarn_bytes head = tarn_builder_bytes(&encoder->head);

    if (encoder->head.failed || encoder->body.failed)
        return tarn_fail_no_memory(err);
    TARN_TRY(compress(encoder, effort, head, body, err));
    encoder->header.uncompressed_bytes = (int32_t)(head.len + body.len);
    encoder->header.compressed_bytes = (int32_t)encoder->compressed.len;
    encoder->header.crc = tarn_codec_checksum(tarn_builder_bytes(&encoder->compressed));
    return TARN_OK;
}

tarn_status tarn_page_encode(tarn_page_encoder *encoder, const tarn_shredded_page *page,
                             tarn_error *err)
{
    tarn_bytes body;

    encoder->head.len = 0;
    put_levels(&page->levels.repetitions, encoder->leaf->max_repetition, &encoder->head);
    put_levels(&page->levels.definitions, encoder->leaf->max_definition, &encoder->head);
    if (encoder->pages_until_trial == 0)
        encoder->deltas_are_wide = false;
    tarn_parquet_encoding encoding = encode_values(encoder, page, &body);
    if (encoding != encoder->header.encoding)
        encoder->pages_until_trial = 0;
    encoder->header = (tarn_parquet_page_header){
        .kind = TARN_PAGE_DATA,
        .value_count = (int32_t)page->levels.definitions.len,
        .encoding = encoding,
    };

    if (encoder->pages_until_trial == 0)
        TARN_TRY(run_trial(encoder, page->rows, body, err));
    encoder->pages_until_trial--;
    return finish_page(encoder, encoder->effort, body, err);
}

const tarn_page_values *tarn_page_distinct(tarn_page_encoder *encoder,
                                           const tarn_page_values *values)
{
    const tarn_page_values *entries = &encoder->dictionary.entries;
    const uint16_t *ids = (const uint16_t *)encoder->ids.data;
    size_t count = values->count;
    bool is_used[DISTINCT_MAX_ENTRIES];

    if (encoder->header.encoding != TARN_ENCODING_RLE_DICTIONARY || values->width != 0 ||
        entries->count > TARN_MIN(count / 4, DISTINCT_MAX_ENTRIES))
        return values;
    memset(is_used, false, entries->count);
    for (size_t i = 0; i < count; i++)
        is_used[ids[i]] = true;
    if (!memchr(is_used, false, entries->count))
        return entries;
    tarn_page_values_reset(&encoder->distinct, 0);
    for (size_t id = 0; id < entries->count; id++)
        if (is_used[id] &&
            !tarn_page_values_append(&encoder->distinct, tarn_page_values_at(entries, id)))
            return values;
    return &encoder->distinct;
}

tarn_status tarn_page_encode_dictionary(tarn_page_encoder *encoder, tarn_error *err)
{
    const tarn_page_values *entries = &encoder->dictionary.entries;

    encoder->head.len = 0;
    encoder->header = (tarn_parquet_page_header){
        .kind = TARN_PAGE_DICTIONARY,
        .value_count = (int32_t)entries->count,
        .encoding = TARN_ENCODING_PLAIN,
    };
    return finish_page(encoder, TARN_EFFORT_FULL, plain_values(encoder, entries), err);
}

void tarn_page_encoder_free(tarn_page_encoder *encoder)
{
    tarn_dictionary_free(&encoder->dictionary);
    tarn_builder_free(&encoder->compressed);
    tarn_builder_free(&encoder->ids);
    tarn_page_values_free(&encoder->distinct);
    tarn_builder_free(&encoder->head);
    tarn_builder_free(&encoder->body);
}
