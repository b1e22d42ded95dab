#include "client/parquet/write/copy.h"

#include "client/parquet/read/page_index.h"

#include <stdlib.h>

static bool has_same_layout(const tarn_file_plan *plan, const tarn_parquet_footer *footer)
{
    tarn_bytes own = tarn_bytes_of(TARN_PARQUET_WRITER);
    tarn_bytes writer = {footer->file.created_by.data,
                         TARN_MIN(footer->file.created_by.len, own.len)};

    if (!tarn_bytes_equal(writer, own) || footer->file.element_count != plan->element_count ||
        !tarn_type_equal(&footer->tree.schema, plan->schema))
        return false;
    for (size_t i = 1; i < plan->element_count; i++) {
        const tarn_parquet_element *a = &plan->elements[i];
        const tarn_parquet_element *b = &footer->file.elements[i];
        if (a->field_id != b->field_id || a->repetition != b->repetition ||
            a->physical != b->physical || a->child_count != b->child_count)
            return false;
    }
    return true;
}

static bool is_in_fixed_list(const tarn_parquet_node *node)
{
    return node &&
           (node->field->type.kind == TARN_TYPE_FIXED_LIST || is_in_fixed_list(node->parent));
}

static bool is_extreme(const tarn_plan_leaf *leaf, tarn_bytes bound)
{
    return leaf->width ? bound.len == leaf->width : bound.len <= sizeof(tarn_extreme){0}.data;
}

/* A footer has no bounds for a chunk with a NaN, and does not say whether a fixed list is null. */
static bool is_described(const tarn_plan_leaf *leaf, const tarn_parquet_node *node,
                         const tarn_parquet_chunk *chunk)
{
    const tarn_parquet_statistics *statistics = &chunk->statistics;

    if (!statistics->has_null_count || (statistics->null_count > 0 && is_in_fixed_list(node)))
        return false;
    if (!statistics->has_min || !statistics->has_max)
        return statistics->null_count == chunk->value_count;
    return is_extreme(leaf, statistics->min) && is_extreme(leaf, statistics->max);
}

bool tarn_chunks_can_copy(const tarn_file_plan *plan, const tarn_parquet_footer *footer,
                          size_t group)
{
    bool can = plan->leaf_count > 0 && has_same_layout(plan, footer);

    for (size_t leaf = 0; can && leaf < plan->leaf_count; leaf++)
        can = is_described(&plan->leaves[leaf], footer->tree.leaves[leaf],
                           &footer->file.groups[group].chunks[leaf]);
    return can;
}

tarn_extent tarn_chunks_extent(const tarn_parquet_footer *footer, size_t group)
{
    const tarn_parquet_group *chunks = &footer->file.groups[group];
    tarn_extent first = tarn_parquet_footer_chunk_extent(footer, &chunks->chunks[0]);
    tarn_extent last =
        tarn_parquet_footer_chunk_extent(footer, &chunks->chunks[chunks->chunk_count - 1]);

    return tarn_parquet_footer_extent(footer, (int64_t)first.offset,
                                      (int64_t)(last.offset + last.len - first.offset));
}

static tarn_status fail_damaged(tarn_chunk_address at, tarn_error *err)
{
    tarn_error_set(err, TARN_CORRUPT, "its pages are not where its index says");
    tarn_parquet_blame(err, tarn_object_name(at.object), at.leaf);
    return TARN_CORRUPT;
}

/* Text may have been shortened, and saying so of an exact bound does no harm. */
static tarn_extreme extreme_of(const tarn_parquet_node *leaf, tarn_bytes bound)
{
    tarn_extreme extreme = {(uint8_t)bound.len, tarn_type_is_bytes(&leaf->field->type), {0}};

    memcpy(extreme.data, bound.data, bound.len);
    return extreme;
}

static tarn_chunk_record record_of(tarn_chunk_address at)
{
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    const tarn_parquet_statistics *statistics = &chunk->statistics;
    tarn_chunk_record record = {.chunk = {.physical = chunk->physical,
                                          .codec = chunk->codec,
                                          .encodings = chunk->encodings,
                                          .value_count = chunk->value_count,
                                          .uncompressed_bytes = chunk->uncompressed_bytes,
                                          .compressed_bytes = chunk->compressed_bytes,
                                          .unencoded_bytes = chunk->unencoded_bytes},
                                .extremes.null_count = (uint64_t)statistics->null_count};

    if (statistics->has_min && statistics->has_max) {
        record.extremes.has_min = record.extremes.has_max = true;
        record.extremes.min = extreme_of(at.leaf, statistics->min);
        record.extremes.max = extreme_of(at.leaf, statistics->max);
    }
    return record;
}

static tarn_status read_extent(tarn_object *object, tarn_extent extent, tarn_builder *out,
                               tarn_error *err)
{
    if (extent.len == 0)
        return TARN_OK;
    uint8_t *room = tarn_builder_reserve(out, extent.len);
    if (!room)
        return tarn_fail_no_memory(err);
    out->len += extent.len;
    return tarn_object_read(object, extent.offset, room, extent.len, err);
}

static tarn_status read_pages(tarn_object *object, tarn_extent extent, tarn_encoded_chunk *out,
                              tarn_error *err)
{
    out->pieces = malloc(sizeof *out->pieces);
    if (!out->pieces)
        return tarn_fail_no_memory(err);
    out->pieces[0] = (tarn_chunk_piece){tarn_buffer_new(extent.len), extent.len};
    out->piece_count = out->piece_capacity = 1;
    if (!out->pieces[0].buffer)
        return tarn_fail_no_memory(err);
    return tarn_object_read(object, extent.offset, out->pieces[0].buffer->data, extent.len, err);
}

static tarn_status list_pages(tarn_chunk_address at, const tarn_page_index *index,
                              tarn_encoded_chunk *out, tarn_error *err)
{
    for (size_t i = 0; i < index->count; i++) {
        tarn_parquet_page_location page = index->pages[i];
        tarn_parquet_page_header header;
        page.offset -= index->pages[0].offset;
        tarn_cursor cursor = tarn_cursor_over(
            (tarn_bytes){out->pieces[0].buffer->data + page.offset, (size_t)page.bytes});
        if (!tarn_parquet_decode_page_header(&cursor, &header) ||
            (size_t)header.encoding >= TARN_ENCODING_COUNT)
            return fail_damaged(at, err);
        out->record.data_pages[header.encoding]++;
        tarn_builder_append(&out->locations, &page, sizeof page);
    }
    return tarn_builder_check(&out->locations, err);
}

tarn_status tarn_chunk_copy(tarn_object *object, tarn_parquet_footer *footer, size_t group,
                            size_t leaf, tarn_encoded_chunk *out, tarn_error *err)
{
    tarn_chunk_address at = {object, footer, footer->tree.leaves[leaf], group};
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    tarn_extent whole = tarn_parquet_footer_chunk_extent(footer, chunk);
    const tarn_page_index *index = NULL;

    TARN_TRY(tarn_page_index_locations(at, &index, err));
    if (index->count == 0 || index->pages[0].offset != chunk->data_page_offset)
        return fail_damaged(at, err);

    tarn_extent dictionary = {whole.offset, (uint64_t)chunk->data_page_offset - whole.offset};
    tarn_extent pages = {(uint64_t)chunk->data_page_offset, whole.len - dictionary.len};
    tarn_extent bounds =
        tarn_parquet_footer_extent(footer, chunk->column_index_offset, chunk->column_index_bytes);
    out->record = record_of(at);
    TARN_TRY(read_extent(object, dictionary, &out->dictionary_page, err));
    TARN_TRY(read_pages(object, pages, out, err));
    TARN_TRY(read_extent(object, bounds, &out->column_index, err));
    return list_pages(at, index, out, err);
}
