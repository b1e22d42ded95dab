#include "client/parquet/read/metadata.h"

#include "client/parquet/read/thrift.h"

/* The least that each struct's required fields take, so that memory is bounded by input size. */
#define MIN_ELEMENT_BYTES 3
#define MIN_GROUP_BYTES 5
#define MIN_CHUNK_BYTES 12
#define MIN_LOCATION_BYTES 7

/* Members of the ColumnOrder union. */
#define TYPE_DEFINED_ORDER 1
#define IEEE_754_TOTAL_ORDER 2

typedef struct {
    tarn_arena *arena;
    bool out_of_memory;
    bool is_encrypted;
    bool has_other_files;
} decoder;

/* An array for a list's items. *count is 0 if there is no room. */
static void *open_list(decoder *state, tarn_thrift_value value, size_t min_item_bytes,
                       size_t item_size, tarn_thrift_value *item, size_t *count)
{
    *count = tarn_thrift_list(value, min_item_bytes, item);
    void *items = tarn_arena_array(state->arena, *count, item_size);
    if (!items) {
        state->out_of_memory = true;
        *value.cursor = (tarn_cursor){.failed = true};
        *count = 0;
    }
    return items;
}

static void decode_logical_parameters(tarn_thrift_value value, tarn_parquet_logical *logical)
{
    bool is_decimal = logical->kind == TARN_LOGICAL_DECIMAL;
    bool is_integer = logical->kind == TARN_LOGICAL_INTEGER;
    bool is_time = logical->kind == TARN_LOGICAL_TIME || logical->kind == TARN_LOGICAL_TIMESTAMP;

    TARN_THRIFT_FIELDS (field, value) {
        if (is_decimal && field.id == 1)
            logical->scale = tarn_thrift_read_i32(field);
        else if (is_decimal && field.id == 2)
            logical->precision = tarn_thrift_read_i32(field);
        else if (is_integer && field.id == 1)
            logical->bits = tarn_thrift_read_i32(field);
        else if (is_integer && field.id == 2)
            logical->is_signed = tarn_thrift_read_bool(field);
        else if (is_time && field.id == 1)
            logical->is_utc = tarn_thrift_read_bool(field);
        else if (is_time && field.id == 2)
            logical->unit = (tarn_parquet_unit)tarn_thrift_read_choice(field);
        else
            tarn_thrift_skip(field);
    }
}

static void decode_element(tarn_thrift_value value, tarn_parquet_element *element)
{
    element->physical = TARN_PARQUET_GROUP;
    element->converted = TARN_CONVERTED_NONE;
    TARN_THRIFT_FIELDS (field, value) {
        switch (field.id) {
        case 1:
            element->physical = (tarn_parquet_physical)tarn_thrift_read_i32(field);
            break;
        case 2:
            element->type_length = tarn_thrift_read_i32(field);
            break;
        case 3:
            element->repetition = (tarn_parquet_repetition)tarn_thrift_read_i32(field);
            break;
        case 4:
            element->name = tarn_thrift_read_binary(field);
            break;
        case 5:
            element->child_count = tarn_thrift_read_i32(field);
            break;
        case 6:
            element->converted = (tarn_parquet_converted)tarn_thrift_read_i32(field);
            break;
        case 7:
            element->logical.scale = tarn_thrift_read_i32(field);
            break;
        case 8:
            element->logical.precision = tarn_thrift_read_i32(field);
            break;
        case 9:
            element->field_id = tarn_thrift_read_i32(field);
            break;
        case 10:
            TARN_THRIFT_FIELDS (member, field) {
                element->logical.kind = (tarn_parquet_logical_kind)member.id;
                decode_logical_parameters(member, &element->logical);
            }
            break;
        default:
            tarn_thrift_skip(field);
        }
    }
}

static void decode_statistics(tarn_thrift_value value, tarn_parquet_statistics *out)
{
    tarn_parquet_statistics legacy = {.is_legacy = true};

    TARN_THRIFT_FIELDS (field, value) {
        tarn_parquet_statistics *bounds = field.id <= 2 ? &legacy : out;
        if (field.id == 1 || field.id == 5) {
            bounds->max = tarn_thrift_read_binary(field);
            bounds->has_max = true;
        } else if (field.id == 2 || field.id == 6) {
            bounds->min = tarn_thrift_read_binary(field);
            bounds->has_min = true;
        } else if (field.id == 3) {
            out->null_count = legacy.null_count = tarn_thrift_read_i64(field);
            out->has_null_count = legacy.has_null_count = true;
        } else {
            tarn_thrift_skip(field);
        }
    }
    if (!out->has_min && !out->has_max)
        *out = legacy;
}

static int64_t decode_unencoded_bytes(tarn_thrift_value size_statistics)
{
    int64_t bytes = 0;

    TARN_THRIFT_FIELDS (field, size_statistics) {
        if (field.id == 1)
            bytes = tarn_thrift_read_i64(field);
        else
            tarn_thrift_skip(field);
    }
    return bytes;
}

static void decode_column_metadata(tarn_thrift_value value, tarn_parquet_chunk *chunk)
{
    TARN_THRIFT_FIELDS (field, value) {
        /* Before the format gave these ids out, one writer used them for other things. */
        bool is_foreign = (field.id == 15 && field.type != TARN_THRIFT_I32) ||
                          (field.id == 16 && field.type != TARN_THRIFT_STRUCT);
        switch (is_foreign ? 0 : field.id) {
        case 1:
            chunk->physical = (tarn_parquet_physical)tarn_thrift_read_i32(field);
            break;
        case 4:
            chunk->codec = (tarn_parquet_codec)tarn_thrift_read_i32(field);
            break;
        case 5:
            chunk->value_count = tarn_thrift_read_i64(field);
            break;
        case 6:
            chunk->uncompressed_bytes = tarn_thrift_read_i64(field);
            break;
        case 7:
            chunk->compressed_bytes = tarn_thrift_read_i64(field);
            break;
        case 9:
            chunk->data_page_offset = tarn_thrift_read_i64(field);
            break;
        case 11:
            chunk->dictionary_page_offset = tarn_thrift_read_i64(field);
            break;
        case 12:
            decode_statistics(field, &chunk->statistics);
            break;
        case 14:
            chunk->bloom_offset = tarn_thrift_read_i64(field);
            break;
        case 15:
            chunk->bloom_bytes = tarn_thrift_read_i32(field);
            break;
        case 16:
            chunk->unencoded_bytes = decode_unencoded_bytes(field);
            break;
        default:
            tarn_thrift_skip(field);
        }
    }
}

static void decode_chunk(decoder *state, tarn_thrift_value value, tarn_parquet_chunk *chunk)
{
    TARN_THRIFT_FIELDS (field, value) {
        switch (field.id) {
        case 1:
            state->has_other_files |= tarn_thrift_read_binary(field).len > 0;
            break;
        case 3:
            decode_column_metadata(field, chunk);
            break;
        case 4:
            chunk->offset_index_offset = tarn_thrift_read_i64(field);
            break;
        case 5:
            chunk->offset_index_bytes = tarn_thrift_read_i32(field);
            break;
        case 6:
            chunk->column_index_offset = tarn_thrift_read_i64(field);
            break;
        case 7:
            chunk->column_index_bytes = tarn_thrift_read_i32(field);
            break;
        default:
            state->is_encrypted |= field.id == 8;
            tarn_thrift_skip(field);
        }
    }
}

static void decode_group(decoder *state, tarn_thrift_value value, tarn_parquet_group *group)
{
    tarn_thrift_value item;

    TARN_THRIFT_FIELDS (field, value) {
        if (field.id == 1) {
            group->chunks = open_list(state, field, MIN_CHUNK_BYTES, sizeof *group->chunks, &item,
                                      &group->chunk_count);
            for (size_t i = 0; i < group->chunk_count; i++)
                decode_chunk(state, item, &group->chunks[i]);
        } else if (field.id == 3) {
            group->rows = tarn_thrift_read_i64(field);
        } else {
            tarn_thrift_skip(field);
        }
    }
}

/* Tarn's own key comes later, and holds the types that Arrow's reader would fail on. */
static bool names_arrow_schema(tarn_bytes key)
{
    return tarn_bytes_equal(key, tarn_bytes_of("ARROW:schema")) ||
           tarn_bytes_equal(key, tarn_bytes_of("tarn:schema"));
}

static void decode_key_value(tarn_thrift_value value, tarn_parquet_metadata *file)
{
    bool is_arrow_schema = false;

    TARN_THRIFT_FIELDS (field, value) {
        if (field.id == 1)
            is_arrow_schema = names_arrow_schema(tarn_thrift_read_binary(field));
        else if (field.id == 2 && is_arrow_schema)
            file->arrow_schema = tarn_thrift_read_binary(field);
        else
            tarn_thrift_skip(field);
    }
}

static void decode_file(decoder *state, tarn_thrift_value value, tarn_parquet_metadata *file)
{
    tarn_thrift_value item;

    TARN_THRIFT_FIELDS (field, value) {
        switch (field.id) {
        case 2:
            file->elements = open_list(state, field, MIN_ELEMENT_BYTES, sizeof *file->elements,
                                       &item, &file->element_count);
            for (size_t i = 0; i < file->element_count; i++)
                decode_element(item, &file->elements[i]);
            break;
        case 4:
            file->groups = open_list(state, field, MIN_GROUP_BYTES, sizeof *file->groups, &item,
                                     &file->group_count);
            for (size_t i = 0; i < file->group_count; i++)
                decode_group(state, item, &file->groups[i]);
            break;
        case 5:
            for (size_t left = tarn_thrift_list(field, 1, &item); left > 0; left--)
                decode_key_value(item, file);
            break;
        case 6:
            file->created_by = tarn_thrift_read_binary(field);
            break;
        case 7:
            file->has_known_order =
                open_list(state, field, 1, sizeof(bool), &item, &file->order_count);
            for (size_t i = 0; i < file->order_count; i++) {
                int32_t order = tarn_thrift_read_choice(item);
                file->has_known_order[i] =
                    order == TYPE_DEFINED_ORDER || order == IEEE_754_TOTAL_ORDER;
            }
            break;
        default:
            tarn_thrift_skip(field);
        }
    }
}

tarn_status tarn_parquet_decode_metadata(tarn_arena *arena, tarn_bytes bytes,
                                         tarn_parquet_metadata *out, tarn_error *err)
{
    decoder state = {.arena = arena};
    tarn_cursor cursor = tarn_cursor_over(bytes);
    tarn_parquet_metadata file = {0};

    decode_file(&state, tarn_thrift_root(&cursor), &file);
    if (state.out_of_memory)
        return tarn_fail_no_memory(err);
    if (cursor.failed || file.element_count == 0)
        return tarn_fail(err, TARN_CORRUPT, "the Parquet footer is damaged");
    if (state.is_encrypted)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the file's columns are encrypted, and Tarn does not support Parquet "
                         "encryption; decrypt the file first");
    if (state.has_other_files)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "this is a summary of other Parquet files; read those files instead");
    *out = file;
    return TARN_OK;
}

/* DataPageHeader, or DictionaryPageHeader, whose first two fields are the same. */
static void decode_page_v1(tarn_thrift_value value, tarn_parquet_page_header *header)
{
    TARN_THRIFT_FIELDS (field, value) {
        if (field.id == 1)
            header->value_count = tarn_thrift_read_i32(field);
        else if (field.id == 2)
            header->encoding = (tarn_parquet_encoding)tarn_thrift_read_i32(field);
        else if (field.id == 3 && field.type == TARN_THRIFT_I32)
            header->definition_encoding = (tarn_parquet_encoding)tarn_thrift_read_i32(field);
        else if (field.id == 4)
            header->repetition_encoding = (tarn_parquet_encoding)tarn_thrift_read_i32(field);
        else
            tarn_thrift_skip(field);
    }
}

static void decode_page_v2(tarn_thrift_value value, tarn_parquet_page_header *header)
{
    TARN_THRIFT_FIELDS (field, value) {
        if (field.id == 1)
            header->value_count = tarn_thrift_read_i32(field);
        else if (field.id == 4)
            header->encoding = (tarn_parquet_encoding)tarn_thrift_read_i32(field);
        else if (field.id == 5)
            header->definition_bytes = tarn_thrift_read_i32(field);
        else if (field.id == 6)
            header->repetition_bytes = tarn_thrift_read_i32(field);
        else if (field.id == 7)
            header->is_compressed = tarn_thrift_read_bool(field);
        else
            tarn_thrift_skip(field);
    }
}

bool tarn_parquet_decode_page_header(tarn_cursor *cursor, tarn_parquet_page_header *out)
{
    *out = (tarn_parquet_page_header){
        .uncompressed_bytes = -1, .compressed_bytes = -1, .is_compressed = true};
    TARN_THRIFT_FIELDS (field, tarn_thrift_root(cursor)) {
        switch (field.id) {
        case 1:
            out->kind = (tarn_parquet_page_kind)tarn_thrift_read_i32(field);
            break;
        case 2:
            out->uncompressed_bytes = tarn_thrift_read_i32(field);
            break;
        case 3:
            out->compressed_bytes = tarn_thrift_read_i32(field);
            break;
        case 4:
            out->crc = (uint32_t)tarn_thrift_read_i32(field);
            out->has_crc = true;
            break;
        case 5:
        case 7:
            decode_page_v1(field, out);
            break;
        case 8:
            decode_page_v2(field, out);
            break;
        default:
            tarn_thrift_skip(field);
        }
    }
    int64_t level_bytes = (int64_t)out->definition_bytes + out->repetition_bytes;
    return !cursor->failed && out->value_count >= 0 && out->definition_bytes >= 0 &&
           out->repetition_bytes >= 0 && level_bytes <= out->compressed_bytes &&
           level_bytes <= out->uncompressed_bytes;
}

bool tarn_parquet_decode_bloom_header(tarn_cursor *cursor, size_t *filter_bytes)
{
    int32_t bytes = 0;
    bool is_known = true;

    TARN_THRIFT_FIELDS (field, tarn_thrift_root(cursor)) {
        if (field.id == 1)
            bytes = tarn_thrift_read_i32(field);
        else if (field.id >= 2 && field.id <= 4) /* split blocks, xxHash, uncompressed */
            is_known &= tarn_thrift_read_choice(field) == 1;
        else
            tarn_thrift_skip(field);
    }
    *filter_bytes = is_known ? (size_t)bytes : 0;
    return !cursor->failed && bytes >= 0;
}

static void decode_location(tarn_thrift_value value, tarn_parquet_page_location *page)
{
    TARN_THRIFT_FIELDS (field, value) {
        if (field.id == 1)
            page->offset = tarn_thrift_read_i64(field);
        else if (field.id == 2)
            page->bytes = tarn_thrift_read_i32(field);
        else if (field.id == 3)
            page->first_row = tarn_thrift_read_i64(field);
        else
            tarn_thrift_skip(field);
    }
}

tarn_status tarn_parquet_decode_offset_index(tarn_arena *arena, tarn_bytes bytes,
                                             tarn_parquet_page_location **pages, size_t *page_count,
                                             tarn_error *err)
{
    decoder state = {.arena = arena};
    tarn_cursor cursor = tarn_cursor_over(bytes);
    tarn_parquet_page_location *found = NULL;
    tarn_thrift_value item;
    size_t count = 0;

    TARN_THRIFT_FIELDS (field, tarn_thrift_root(&cursor)) {
        if (field.id == 1) {
            found = open_list(&state, field, MIN_LOCATION_BYTES, sizeof *found, &item, &count);
            for (size_t i = 0; i < count; i++)
                decode_location(item, &found[i]);
            break;
        }
        tarn_thrift_skip(field);
    }
    if (state.out_of_memory)
        return tarn_fail_no_memory(err);
    if (cursor.failed)
        return tarn_fail(err, TARN_CORRUPT, "the offset index is damaged");
    *pages = found;
    *page_count = count;
    return TARN_OK;
}

static void decode_page_bound(int32_t list_id, tarn_thrift_value item,
                              tarn_parquet_page_bounds *page)
{
    tarn_parquet_statistics *statistics = &page->statistics;

    if (list_id == 1) {
        page->only_nulls = tarn_thrift_read_bool(item);
    } else if (list_id == 2) {
        statistics->min = tarn_thrift_read_binary(item);
        statistics->has_min = true;
    } else if (list_id == 3) {
        statistics->max = tarn_thrift_read_binary(item);
        statistics->has_max = true;
    } else {
        statistics->null_count = tarn_thrift_read_i64(item);
        statistics->has_null_count = true;
    }
}

tarn_status tarn_parquet_decode_column_index(tarn_bytes bytes, tarn_parquet_page_bounds *pages,
                                             size_t page_count, tarn_error *err)
{
    tarn_cursor cursor = tarn_cursor_over(bytes);
    tarn_thrift_value item;

    TARN_THRIFT_FIELDS (field, tarn_thrift_root(&cursor)) {
        if ((field.id < 1 || field.id > 3) && field.id != 5) {
            tarn_thrift_skip(field);
            continue;
        }
        if (tarn_thrift_list(field, 1, &item) != page_count)
            return tarn_fail(err, TARN_CORRUPT, "the column index and the offset index disagree");
        for (size_t i = 0; i < page_count; i++)
            decode_page_bound(field.id, item, &pages[i]);
    }
    return cursor.failed ? tarn_fail(err, TARN_CORRUPT, "the column index is damaged") : TARN_OK;
}
