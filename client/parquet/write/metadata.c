#include "client/parquet/write/metadata.h"

#include "client/include/tarn.h"
#include "client/parquet/write/thrift.h"

/* The numbers below are the field ids of parquet.thrift. */

void tarn_metadata_put_page_header(const tarn_parquet_page_header *header, tarn_builder *out)
{
    tarn_thrift_struct page = {.out = out};
    bool is_data = header->kind == TARN_PAGE_DATA;

    tarn_thrift_put_i32(&page, 1, (int32_t)header->kind);
    tarn_thrift_put_i32(&page, 2, header->uncompressed_bytes);
    tarn_thrift_put_i32(&page, 3, header->compressed_bytes);
    tarn_thrift_put_i32(&page, 4, (int32_t)header->crc);

    tarn_thrift_struct details = tarn_thrift_put_struct(&page, is_data ? 5 : 7);
    tarn_thrift_put_i32(&details, 1, header->value_count);
    tarn_thrift_put_i32(&details, 2, (int32_t)header->encoding);
    if (is_data) {
        tarn_thrift_put_i32(&details, 3, TARN_ENCODING_RLE);
        tarn_thrift_put_i32(&details, 4, TARN_ENCODING_RLE);
    }
    tarn_thrift_put_stop(&details);
    tarn_thrift_put_stop(&page);
}

void tarn_metadata_put_bloom_header(size_t filter_bytes, tarn_builder *out)
{
    tarn_thrift_struct header = {.out = out};

    tarn_thrift_put_i32(&header, 1, (int32_t)filter_bytes);
    tarn_thrift_put_choice(&header, 2, 1); /* split blocks */
    tarn_thrift_put_choice(&header, 3, 1); /* xxHash */
    tarn_thrift_put_choice(&header, 4, 1); /* uncompressed */
    tarn_thrift_put_stop(&header);
}

static bool is_null_page(const tarn_extremes *page)
{
    return !page->has_min && !page->has_nan;
}

static tarn_parquet_boundary_order boundary_order(const tarn_plan_leaf *leaf,
                                                  const tarn_extremes *pages, size_t count)
{
    const tarn_extremes *previous = NULL;
    bool rises = false;
    bool falls = false;

    for (const tarn_extremes *page = pages; page < pages + count && !(rises && falls); page++) {
        if (is_null_page(page))
            continue;
        if (previous) {
            int min_order = tarn_extreme_compare(leaf, &page->min, &previous->min);
            int max_order = tarn_extreme_compare(leaf, &page->max, &previous->max);
            rises |= min_order > 0 || max_order > 0;
            falls |= min_order < 0 || max_order < 0;
        }
        previous = page;
    }
    if (rises && falls)
        return TARN_BOUNDARY_UNORDERED;
    return falls ? TARN_BOUNDARY_DESCENDING : TARN_BOUNDARY_ASCENDING;
}

void tarn_metadata_put_column_index(const tarn_plan_leaf *leaf, const tarn_extremes *pages,
                                    size_t count, tarn_builder *out)
{
    tarn_thrift_struct index = {.out = out};

    for (size_t i = 0; i < count; i++)
        if (!is_null_page(&pages[i]) && !tarn_extremes_are_portable(leaf, &pages[i]))
            return;
    tarn_thrift_put_list(&index, 1, TARN_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        tarn_builder_byte(out, is_null_page(&pages[i]) ? TARN_THRIFT_TRUE : TARN_THRIFT_FALSE);
    tarn_thrift_put_list(&index, 2, TARN_THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        tarn_thrift_put_binary_item(out, tarn_extreme_bytes(&pages[i].min));
    tarn_thrift_put_list(&index, 3, TARN_THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        tarn_thrift_put_binary_item(out, tarn_extreme_bytes(&pages[i].max));
    tarn_thrift_put_i32(&index, 4, (int32_t)boundary_order(leaf, pages, count));
    tarn_thrift_put_list(&index, 5, TARN_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        tarn_builder_zigzag(out, (int64_t)pages[i].null_count);
    tarn_thrift_put_stop(&index);
}

void tarn_metadata_put_offset_index(const tarn_parquet_page_location *pages, size_t count,
                                    int64_t base, tarn_builder *out)
{
    tarn_thrift_struct index = {.out = out};

    tarn_thrift_put_list(&index, 1, TARN_THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        tarn_thrift_struct location = {.out = out};
        tarn_thrift_put_i64(&location, 1, base + pages[i].offset);
        tarn_thrift_put_i32(&location, 2, pages[i].bytes);
        tarn_thrift_put_i64(&location, 3, pages[i].first_row);
        tarn_thrift_put_stop(&location);
    }
    tarn_thrift_put_stop(&index);
}

static void put_logical(tarn_thrift_struct *element, const tarn_parquet_logical *logical)
{
    tarn_thrift_struct choice = tarn_thrift_put_struct(element, 10);
    tarn_thrift_struct member = tarn_thrift_put_struct(&choice, (int)logical->kind);

    if (logical->kind == TARN_LOGICAL_DECIMAL) {
        tarn_thrift_put_i32(&member, 1, logical->scale);
        tarn_thrift_put_i32(&member, 2, logical->precision);
    } else if (logical->kind == TARN_LOGICAL_TIME || logical->kind == TARN_LOGICAL_TIMESTAMP) {
        tarn_thrift_put_bool(&member, 1, logical->is_utc);
        tarn_thrift_put_choice(&member, 2, (int)logical->unit);
    } else if (logical->kind == TARN_LOGICAL_INTEGER) {
        tarn_thrift_put_field(&member, 1, TARN_THRIFT_I8);
        tarn_builder_byte(member.out, (uint8_t)logical->bits);
        tarn_thrift_put_bool(&member, 2, logical->is_signed);
    }
    tarn_thrift_put_stop(&member);
    tarn_thrift_put_stop(&choice);
}

static void put_element(const tarn_parquet_element *element, bool is_root, tarn_builder *out)
{
    tarn_thrift_struct fields = {.out = out};

    if (element->physical != TARN_PARQUET_GROUP)
        tarn_thrift_put_i32(&fields, 1, element->physical);
    if (element->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY)
        tarn_thrift_put_i32(&fields, 2, element->type_length);
    if (!is_root)
        tarn_thrift_put_i32(&fields, 3, (int32_t)element->repetition);
    tarn_thrift_put_binary(&fields, 4, element->name);
    if (element->physical == TARN_PARQUET_GROUP)
        tarn_thrift_put_i32(&fields, 5, element->child_count);
    if (element->converted != TARN_CONVERTED_NONE)
        tarn_thrift_put_i32(&fields, 6, element->converted);
    if (element->converted == TARN_CONVERTED_DECIMAL) {
        tarn_thrift_put_i32(&fields, 7, element->logical.scale);
        tarn_thrift_put_i32(&fields, 8, element->logical.precision);
    }
    if (element->field_id != 0)
        tarn_thrift_put_i32(&fields, 9, element->field_id);
    if (element->logical.kind != TARN_LOGICAL_NONE)
        put_logical(&fields, &element->logical);
    tarn_thrift_put_stop(&fields);
}

static void put_statistics(tarn_thrift_struct *metadata, const tarn_plan_leaf *leaf,
                           const tarn_extremes *extremes)
{
    tarn_thrift_struct statistics = tarn_thrift_put_struct(metadata, 12);

    tarn_thrift_put_i64(&statistics, 3, (int64_t)extremes->null_count);
    if (tarn_extremes_are_portable(leaf, extremes)) {
        tarn_thrift_put_binary(&statistics, 5, tarn_extreme_bytes(&extremes->max));
        tarn_thrift_put_binary(&statistics, 6, tarn_extreme_bytes(&extremes->min));
        tarn_thrift_put_bool(&statistics, 7, !extremes->max.is_shortened);
        tarn_thrift_put_bool(&statistics, 8, !extremes->min.is_shortened);
    }
    tarn_thrift_put_stop(&statistics);
}

static void put_page_count(tarn_parquet_page_kind kind, int encoding, int32_t count,
                           tarn_builder *out)
{
    tarn_thrift_struct item = {.out = out};

    tarn_thrift_put_i32(&item, 1, (int32_t)kind);
    tarn_thrift_put_i32(&item, 2, encoding);
    tarn_thrift_put_i32(&item, 3, count);
    tarn_thrift_put_stop(&item);
}

/* From these, Spark and Trino learn that a dictionary holds every value, and prune by it. */
static void put_page_counts(tarn_thrift_struct *metadata, const tarn_chunk_record *record)
{
    bool has_dictionary = record->chunk.dictionary_page_offset != 0;
    size_t count = has_dictionary;

    for (int encoding = 0; encoding < TARN_ENCODING_COUNT; encoding++)
        count += record->data_pages[encoding] > 0;
    tarn_thrift_put_list(metadata, 13, TARN_THRIFT_STRUCT, count);
    if (has_dictionary)
        put_page_count(TARN_PAGE_DICTIONARY, TARN_ENCODING_PLAIN, 1, metadata->out);
    for (int encoding = 0; encoding < TARN_ENCODING_COUNT; encoding++)
        if (record->data_pages[encoding] > 0)
            put_page_count(TARN_PAGE_DATA, encoding, record->data_pages[encoding], metadata->out);
}

static void put_column_metadata(tarn_thrift_struct *column, const tarn_plan_leaf *leaf,
                                const tarn_chunk_record *record)
{
    const tarn_parquet_chunk *chunk = &record->chunk;
    tarn_thrift_struct metadata = tarn_thrift_put_struct(column, 3);

    tarn_thrift_put_i32(&metadata, 1, chunk->physical);
    tarn_thrift_put_list(&metadata, 2, TARN_THRIFT_I32,
                         (size_t)__builtin_popcount(chunk->encodings));
    for (int encoding = 0; encoding < TARN_ENCODING_COUNT; encoding++)
        if (chunk->encodings >> encoding & 1)
            tarn_builder_zigzag(metadata.out, encoding);
    tarn_thrift_put_list(&metadata, 3, TARN_THRIFT_BINARY, leaf->name_count);
    for (size_t i = 0; i < leaf->name_count; i++)
        tarn_thrift_put_binary_item(metadata.out, tarn_bytes_of(leaf->names[i]));
    tarn_thrift_put_i32(&metadata, 4, (int32_t)chunk->codec);
    tarn_thrift_put_i64(&metadata, 5, chunk->value_count);
    tarn_thrift_put_i64(&metadata, 6, chunk->uncompressed_bytes);
    tarn_thrift_put_i64(&metadata, 7, chunk->compressed_bytes);
    tarn_thrift_put_i64(&metadata, 9, chunk->data_page_offset);
    if (chunk->dictionary_page_offset != 0)
        tarn_thrift_put_i64(&metadata, 11, chunk->dictionary_page_offset);
    put_statistics(&metadata, leaf, &record->extremes);
    put_page_counts(&metadata, record);
    if (chunk->bloom_bytes != 0) {
        tarn_thrift_put_i64(&metadata, 14, chunk->bloom_offset);
        tarn_thrift_put_i32(&metadata, 15, chunk->bloom_bytes);
    }
    if (chunk->physical == TARN_PARQUET_BYTE_ARRAY) {
        tarn_thrift_struct sizes = tarn_thrift_put_struct(&metadata, 16);
        tarn_thrift_put_i64(&sizes, 1, chunk->unencoded_bytes);
        tarn_thrift_put_stop(&sizes);
    }
    tarn_thrift_put_stop(&metadata);
}

static void put_chunk(const tarn_plan_leaf *leaf, const tarn_chunk_record *record,
                      tarn_builder *out)
{
    const tarn_parquet_chunk *chunk = &record->chunk;
    tarn_thrift_struct column = {.out = out};

    tarn_thrift_put_i64(&column, 2, 0); /* file_offset: required, but deprecated */
    put_column_metadata(&column, leaf, record);
    tarn_thrift_put_i64(&column, 4, chunk->offset_index_offset);
    tarn_thrift_put_i32(&column, 5, chunk->offset_index_bytes);
    if (chunk->column_index_bytes != 0) {
        tarn_thrift_put_i64(&column, 6, chunk->column_index_offset);
        tarn_thrift_put_i32(&column, 7, chunk->column_index_bytes);
    }
    tarn_thrift_put_stop(&column);
}

static void put_sorting(tarn_thrift_struct *group, const tarn_file_record *file)
{
    tarn_thrift_put_list(group, 4, TARN_THRIFT_STRUCT, file->sorted_by_count);
    for (size_t i = 0; i < file->sorted_by_count; i++) {
        tarn_thrift_struct sorting = {.out = group->out};
        tarn_thrift_put_i32(&sorting, 1, (int32_t)file->plan->first_leaves[file->sorted_by[i]]);
        tarn_thrift_put_bool(&sorting, 2, false); /* descending */
        tarn_thrift_put_bool(&sorting, 3, true);  /* nulls first */
        tarn_thrift_put_stop(&sorting);
    }
}

static void put_group(const tarn_file_record *file, size_t index, tarn_builder *out)
{
    const tarn_file_plan *plan = file->plan;
    const tarn_chunk_record *records = file->chunks + index * plan->leaf_count;
    const tarn_parquet_chunk *first = &records[0].chunk;
    tarn_thrift_struct group = {.out = out};
    int64_t uncompressed_bytes = 0;
    int64_t compressed_bytes = 0;

    tarn_thrift_put_list(&group, 1, TARN_THRIFT_STRUCT, plan->leaf_count);
    for (size_t i = 0; i < plan->leaf_count; i++) {
        put_chunk(&plan->leaves[i], &records[i], out);
        uncompressed_bytes += records[i].chunk.uncompressed_bytes;
        compressed_bytes += records[i].chunk.compressed_bytes;
    }
    tarn_thrift_put_i64(&group, 2, uncompressed_bytes);
    tarn_thrift_put_i64(&group, 3, (int64_t)file->group_rows[index]);
    if (file->sorted_by_count > 0)
        put_sorting(&group, file);
    tarn_thrift_put_i64(&group, 5,
                        first->dictionary_page_offset ? first->dictionary_page_offset
                                                      : first->data_page_offset);
    tarn_thrift_put_i64(&group, 6, compressed_bytes);
    tarn_thrift_put_stop(&group);
}

static void put_pair(const char *key, tarn_bytes value, tarn_builder *out)
{
    tarn_thrift_struct pair = {.out = out};

    tarn_thrift_put_binary(&pair, 1, tarn_bytes_of(key));
    tarn_thrift_put_binary(&pair, 2, value);
    tarn_thrift_put_stop(&pair);
}

void tarn_metadata_put_footer(const tarn_file_record *file, tarn_builder *out)
{
    const tarn_file_plan *plan = file->plan;
    tarn_thrift_struct footer = {.out = out};

    tarn_thrift_put_i32(&footer, 1, 1); /* the version that the format tells every writer to give */
    tarn_thrift_put_list(&footer, 2, TARN_THRIFT_STRUCT, plan->element_count);
    for (size_t i = 0; i < plan->element_count; i++)
        put_element(&plan->elements[i], i == 0, out);
    tarn_thrift_put_i64(&footer, 3, (int64_t)file->rows);
    tarn_thrift_put_list(&footer, 4, TARN_THRIFT_STRUCT, file->group_count);
    for (size_t i = 0; i < file->group_count; i++)
        put_group(file, i, out);
    if (file->arrow_schema.len > 0) {
        tarn_thrift_put_list(&footer, 5, TARN_THRIFT_STRUCT, file->exact_schema.len > 0 ? 2 : 1);
        put_pair("ARROW:schema", file->arrow_schema, out);
        if (file->exact_schema.len > 0)
            put_pair("tarn:schema", file->exact_schema, out);
    }
    tarn_thrift_put_binary(&footer, 6, tarn_bytes_of(TARN_PARQUET_WRITER TARN_VERSION));

    /* Readers ignore bounds unless each column says that it is in its type's own order. */
    tarn_thrift_put_list(&footer, 7, TARN_THRIFT_STRUCT, plan->leaf_count);
    for (size_t i = 0; i < plan->leaf_count; i++) {
        tarn_thrift_struct order = {.out = out};
        tarn_thrift_struct by_type = tarn_thrift_put_struct(&order, 1);
        tarn_thrift_put_stop(&by_type);
        tarn_thrift_put_stop(&order);
    }
    tarn_thrift_put_stop(&footer);
}
