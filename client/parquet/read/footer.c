#include "client/parquet/read/footer_parts.h"

#include "client/parquet/read/arrow_hints.h"
#include "client/parquet/read/page_index.h"
#include "common/base/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Most footers are within this much of the end, which one request then brings. */
#define TAIL_BYTES (128 * TARN_KIB)

#define MAX_ROWS ((uint64_t)1 << 48)
#define MAX_ROW_BYTES ((double)TARN_GIB)

/* Before 1.2.9, parquet-mr left the dictionary page's header out of a chunk's size. */
#define UNCOUNTED_HEADER_BYTES 100

static tarn_status read_footer(tarn_object *object, tarn_arena *arena, tarn_bytes *out,
                               tarn_error *err)
{
    uint64_t size = tarn_object_size(object);
    uint8_t trailer[TARN_PARQUET_TRAILER_BYTES];
    const uint8_t *magic = trailer + sizeof trailer - TARN_PARQUET_MAGIC_BYTES;
    uint32_t len = 0;

    if (size < TARN_PARQUET_MAGIC_BYTES + sizeof trailer)
        return tarn_fail(err, TARN_CORRUPT, "%" PRIu64 " bytes are too few for a Parquet file",
                         size);
    TARN_TRY(tarn_object_read(object, size - sizeof trailer, trailer, sizeof trailer, err));
    if (memcmp(magic, TARN_PARQUET_ENCRYPTED_MAGIC, TARN_PARQUET_MAGIC_BYTES) == 0)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the file is encrypted, and Tarn does not support Parquet encryption; "
                         "decrypt the file first");
    if (memcmp(magic, TARN_PARQUET_MAGIC, TARN_PARQUET_MAGIC_BYTES) != 0)
        return tarn_fail(err, TARN_CORRUPT,
                         "not a Parquet file, or one that was cut short: it does not end in PAR1");
    memcpy(&len, trailer, sizeof len);
    if (len > size - sizeof trailer - TARN_PARQUET_MAGIC_BYTES)
        return tarn_fail(err, TARN_CORRUPT,
                         "the footer claims %" PRIu32 " bytes of a file of %" PRIu64, len, size);
    if (len > TARN_PARQUET_MAX_FOOTER_BYTES)
        return tarn_fail(err, TARN_TOO_LARGE, "the footer has %" PRIu32 " bytes; the limit is %zu",
                         len, TARN_PARQUET_MAX_FOOTER_BYTES);

    uint8_t *bytes = tarn_arena_alloc(arena, len);
    if (!bytes)
        return tarn_fail_no_memory(err);
    *out = (tarn_bytes){bytes, len};
    return tarn_object_read(object, size - sizeof trailer - len, bytes, len, err);
}

static tarn_status fetch_footer(tarn_object *object, tarn_arena *arena, tarn_bytes *out,
                                tarn_error *err)
{
    uint64_t size = tarn_object_size(object);
    uint64_t len = TARN_MIN(size, TAIL_BYTES);

    /* The tail stays until the object is closed: the page indexes lie just before the footer. */
    if (tarn_object_is_remote(object))
        tarn_object_prefetch(object, &(tarn_extent){size - len, len}, 1);
    return read_footer(object, arena, out, err);
}

static bool is_writer(tarn_bytes created_by, const char *program)
{
    created_by.len = TARN_MIN(created_by.len, strlen(program));
    return tarn_bytes_equal(created_by, tarn_bytes_of(program));
}

/* Whether created_by names this program, in a version before the one given or in none. */
static bool is_older_writer(tarn_bytes created_by, const char *program, const char *fixed_in)
{
    char text[64];
    char prefix[32];

    snprintf(text, sizeof text, "%.*s", (int)TARN_MIN(created_by.len, sizeof text),
             created_by.len > 0 ? (const char *)created_by.data : "");
    size_t prefix_len = (size_t)snprintf(prefix, sizeof prefix, "%s version ", program);
    return strcmp(text, program) == 0 ||
           (strncmp(text, prefix, prefix_len) == 0 && strverscmp(text + prefix_len, fixed_in) < 0);
}

static void allow_for_writer(tarn_parquet_footer *footer)
{
    tarn_bytes writer = footer->file.created_by;

    footer->missorts_decimals = is_older_writer(writer, "parquet-cpp", "4") ||
                                is_older_writer(writer, "parquet-cpp-arrow", "4");
    footer->understates_floats = is_writer(writer, "Polars");
    if (!is_older_writer(writer, "parquet-mr", "1.2.9"))
        return;
    for (size_t i = 0; i < footer->file.group_count; i++) {
        for (size_t leaf = 0; leaf < footer->tree.leaf_count; leaf++) {
            tarn_parquet_chunk *chunk = &footer->file.groups[i].chunks[leaf];
            tarn_extent pages = tarn_parquet_footer_chunk_extent(footer, chunk);
            uint64_t after = footer->file_bytes - pages.offset - pages.len;
            if (pages.len > 0)
                chunk->compressed_bytes += (int64_t)TARN_MIN(after, UNCOUNTED_HEADER_BYTES);
        }
    }
}

static tarn_status count_rows(tarn_parquet_footer *footer, tarn_error *err)
{
    uint64_t *starts = TARN_ARENA_NEW(&footer->arena, uint64_t, footer->file.group_count + 1);

    if (!starts)
        return tarn_fail_no_memory(err);
    /* The file's own total is not used: some writers leave it 0. */
    for (size_t i = 0; i < footer->file.group_count; i++) {
        const tarn_parquet_group *group = &footer->file.groups[i];
        if ((uint64_t)group->rows > MAX_ROWS - starts[i])
            return tarn_fail(err, TARN_CORRUPT, "row group %zu claims %" PRId64 " rows", i,
                             group->rows);
        if (group->chunk_count != footer->tree.leaf_count)
            return tarn_fail(err, TARN_CORRUPT, "row group %zu has %zu columns and the schema %zu",
                             i, group->chunk_count, footer->tree.leaf_count);
        starts[i + 1] = starts[i] + (uint64_t)group->rows;
    }
    footer->group_starts = starts;
    return TARN_OK;
}

static double chunk_memory(const tarn_parquet_chunk *chunk, const tarn_type *type)
{
    int64_t text =
        tarn_type_is_bytes(type) ? TARN_MAX(chunk->unencoded_bytes, chunk->uncompressed_bytes) : 0;
    return (double)text + (double)chunk->value_count * (double)tarn_type_width(type);
}

static tarn_status estimate_row_bytes(tarn_parquet_footer *footer, tarn_error *err)
{
    const tarn_parquet_tree *tree = &footer->tree;
    double rows = (double)TARN_MAX(tarn_parquet_footer_rows(footer), 1);

    footer->row_bytes = TARN_ARENA_NEW(&footer->arena, size_t, tree->schema.child_count);
    if (!footer->row_bytes)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < tree->schema.child_count; column++) {
        const tarn_parquet_node *node = &tree->columns[column];
        double bytes = 0;
        for (size_t leaf = node->first_leaf; leaf < node->first_leaf + node->leaf_count; leaf++)
            for (size_t i = 0; i < footer->file.group_count; i++)
                bytes += chunk_memory(&footer->file.groups[i].chunks[leaf],
                                      &tree->leaves[leaf]->field->type);
        footer->row_bytes[column] = (size_t)TARN_MAX(TARN_MIN(bytes / rows, MAX_ROW_BYTES), 1);
    }
    return TARN_OK;
}

static tarn_status parse(tarn_parquet_footer *footer, tarn_bytes bytes, tarn_error *err)
{
    tarn_arena *arena = &footer->arena;
    tarn_parquet_metadata *file = &footer->file;

    footer->bytes = bytes;
    TARN_TRY(tarn_parquet_decode_metadata(arena, bytes, file, err));
    TARN_TRY(
        tarn_parquet_tree_build(arena, file->elements, file->element_count, &footer->tree, err));
    TARN_TRY(tarn_arrow_hints_apply(arena, file->arrow_schema, &footer->tree.schema, err));
    TARN_TRY(tarn_schema_check(&footer->tree.schema, err));
    TARN_TRY(count_rows(footer, err));
    allow_for_writer(footer);
    footer->indexes =
        TARN_ARENA_NEW(arena, tarn_cached_indexes, file->group_count * footer->tree.leaf_count);
    if (!footer->indexes)
        return tarn_fail_no_memory(err);
    return estimate_row_bytes(footer, err);
}

tarn_status tarn_parquet_footer_load(tarn_object *object, tarn_parquet_footer **out,
                                     tarn_error *err)
{
    tarn_parquet_footer *footer = calloc(1, sizeof *footer);
    tarn_bytes bytes = {0};

    if (!footer)
        return tarn_fail_no_memory(err);
    atomic_init(&footer->references, 1);
    footer->file_bytes = tarn_object_size(object);

    tarn_status status = fetch_footer(object, &footer->arena, &bytes, err);
    if (status == TARN_OK)
        status = parse(footer, bytes, err);
    if (status != TARN_OK) {
        tarn_error_prefix(err, "%s", tarn_object_name(object));
        tarn_parquet_footer_release(footer);
        return status;
    }
    *out = footer;
    return TARN_OK;
}

tarn_parquet_footer *tarn_parquet_footer_retain(tarn_parquet_footer *footer)
{
    atomic_fetch_add_explicit(&footer->references, 1, memory_order_relaxed);
    return footer;
}

void tarn_parquet_footer_release(tarn_parquet_footer *footer)
{
    if (!footer || atomic_fetch_sub_explicit(&footer->references, 1, memory_order_acq_rel) > 1)
        return;
    size_t chunks = footer->indexes ? footer->file.group_count * footer->tree.leaf_count : 0;
    for (size_t i = 0; i < chunks; i++) {
        tarn_page_index_free(footer->indexes[i].locations);
        tarn_page_index_free(footer->indexes[i].bounds);
    }
    tarn_arena_free(&footer->arena);
    free(footer);
}

const tarn_schema *tarn_parquet_footer_schema(const tarn_parquet_footer *footer)
{
    return &footer->tree.schema;
}

uint64_t tarn_parquet_footer_rows(const tarn_parquet_footer *footer)
{
    return footer->group_starts[footer->file.group_count];
}

size_t tarn_parquet_footer_group_count(const tarn_parquet_footer *footer)
{
    return footer->file.group_count;
}

uint64_t tarn_parquet_footer_group_start(const tarn_parquet_footer *footer, size_t group)
{
    return footer->group_starts[group];
}

size_t tarn_parquet_footer_row_bytes(const tarn_parquet_footer *footer, size_t column)
{
    return footer->row_bytes[column];
}

tarn_bytes tarn_parquet_footer_bytes(const tarn_parquet_footer *footer)
{
    return footer->bytes;
}

static void coarsen_int96(tarn_type *type, const tarn_parquet_node *node)
{
    if (!tarn_type_is_nested(type) && node->physical == TARN_PARQUET_INT96)
        type->unit = TARN_UNIT_MICRO;
    for (size_t i = 0; i < type->child_count; i++)
        coarsen_int96(&type->children[i].type, &node->children[i]);
}

void tarn_parquet_footer_coarsen_int96(tarn_parquet_footer *footer, size_t column)
{
    coarsen_int96(&footer->tree.schema.children[column].type, &footer->tree.columns[column]);
}

size_t tarn_parquet_footer_find_group(const tarn_parquet_footer *footer, uint64_t row)
{
    size_t low = 0;
    size_t high = footer->file.group_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (footer->group_starts[middle + 1] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tarn_extent tarn_parquet_footer_extent(const tarn_parquet_footer *footer, int64_t offset,
                                       int64_t len)
{
    if (offset <= 0 || len <= 0 || (uint64_t)offset + (uint64_t)len > footer->file_bytes)
        return (tarn_extent){0};
    return (tarn_extent){(uint64_t)offset, (uint64_t)len};
}

tarn_extent tarn_parquet_footer_chunk_extent(const tarn_parquet_footer *footer,
                                             const tarn_parquet_chunk *chunk)
{
    bool starts_at_dictionary = chunk->dictionary_page_offset >= TARN_PARQUET_MAGIC_BYTES &&
                                chunk->dictionary_page_offset < chunk->data_page_offset;

    return tarn_parquet_footer_extent(
        footer, starts_at_dictionary ? chunk->dictionary_page_offset : chunk->data_page_offset,
        chunk->compressed_bytes);
}
