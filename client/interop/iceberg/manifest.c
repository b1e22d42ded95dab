#include "client/interop/iceberg/manifest.h"

#include "client/interop/iceberg/admit.h"
#include "client/interop/iceberg/avro.h"
#include "common/wire/message.h"

/* Avro schemas, as JSON. Each record below is written in the order of its fields here. */
#define QUOTED(word) "\"" #word "\""
#define FIELD(id, name, type) "{\"name\":\"" #name "\",\"field-id\":" #id ",\"type\":" type "}"
#define OPTIONAL(id, name, type) FIELD(id, name, "[\"null\"," type "],\"default\":null")
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" #name "\",\"fields\":[" fields "]}"
#define INT QUOTED(int)
#define LONG QUOTED(long)
#define BYTES QUOTED(bytes)
#define STRING QUOTED(string)
#define BOOLEAN QUOTED(boolean)
#define BY_FIELD_ID(key_id, value_id, type)                          \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":" RECORD( \
        k##key_id##_v##value_id, FIELD(key_id, key, INT) "," FIELD(value_id, value, type)) "}"

// clang-format off
#define ENTRY_SCHEMA RECORD(manifest_entry,                                      \
    FIELD(0, status, INT) ","                                                    \
    OPTIONAL(1, snapshot_id, LONG) ","                                           \
    OPTIONAL(3, sequence_number, LONG) ","                                       \
    OPTIONAL(4, file_sequence_number, LONG) ","                                  \
    FIELD(2, data_file, RECORD(r2,                                               \
        FIELD(134, content, INT) ","                                             \
        FIELD(100, file_path, STRING) ","                                        \
        FIELD(101, file_format, STRING) ","                                      \
        FIELD(102, partition, RECORD(r102, "%s")) ","                            \
        FIELD(103, record_count, LONG) ","                                       \
        FIELD(104, file_size_in_bytes, LONG) ","                                 \
        OPTIONAL(109, value_counts, BY_FIELD_ID(119, 120, LONG)) ","             \
        OPTIONAL(110, null_value_counts, BY_FIELD_ID(121, 122, LONG)) ","        \
        OPTIONAL(125, lower_bounds, BY_FIELD_ID(126, 127, BYTES)) ","            \
        OPTIONAL(128, upper_bounds, BY_FIELD_ID(129, 130, BYTES)))))

static const char LIST_SCHEMA[] = RECORD(manifest_file,
    FIELD(500, manifest_path, STRING) ","
    FIELD(501, manifest_length, LONG) ","
    FIELD(502, partition_spec_id, INT) ","
    FIELD(517, content, INT) ","
    FIELD(515, sequence_number, LONG) ","
    FIELD(516, min_sequence_number, LONG) ","
    FIELD(503, added_snapshot_id, LONG) ","
    FIELD(504, added_files_count, INT) ","
    FIELD(505, existing_files_count, INT) ","
    FIELD(506, deleted_files_count, INT) ","
    FIELD(512, added_rows_count, LONG) ","
    FIELD(513, existing_rows_count, LONG) ","
    FIELD(514, deleted_rows_count, LONG) ","
    OPTIONAL(507, partitions, "{\"type\":\"array\",\"element-id\":508,\"items\":" RECORD(r508,
        FIELD(509, contains_null, BOOLEAN) ","
        OPTIONAL(518, contains_nan, BOOLEAN) ","
        OPTIONAL(510, lower_bound, BYTES) ","
        OPTIONAL(511, upper_bound, BYTES)) "}"));
// clang-format on

/* What a file or a manifest holds, by Iceberg's numbers. */
typedef enum {
    DATA,
    POSITION_DELETES,
} content;

typedef enum {
    VALUE_COUNTS,
    NULL_COUNTS,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    METRIC_COUNT
} metric;

/* A data file or a delete file, as a manifest describes it. */
typedef struct {
    const char *location;
    const char *key;
    int64_t generation;
    int64_t rows;
    int64_t size;
    Tarn__V1__IcebergBounds *const *bounds;
    size_t bounds_count;
} listed_file;

typedef struct {
    const tarn_iceberg_draft *draft;
    const tarn_iceberg_spec *spec;
    content holds;
    tarn_avro_file avro;
    Tarn__V1__IcebergManifest totals;
    tarn_partition_values partition; /* of the entry at hand */
    tarn_builder url;
} manifest;

static void add_url(tarn_builder *out, const char *location, const char *key, tarn_builder *scratch)
{
    scratch->len = 0;
    tarn_iceberg_url(location, key, scratch);
    tarn_avro_bytes(out, tarn_builder_bytes(scratch));
    out->failed |= scratch->failed;
}

static bool is_known(const Tarn__V1__IcebergBounds *bounds, metric which)
{
    if (which == NULL_COUNTS)
        return bounds->no_nulls || bounds->only_nulls;
    return which == VALUE_COUNTS || (which == LOWER_BOUNDS ? bounds->has_lower : bounds->has_upper);
}

static void add_metric(tarn_builder *out, const listed_file *file, metric which)
{
    size_t count = 0;

    for (size_t i = 0; i < file->bounds_count; i++)
        count += is_known(file->bounds[i], which);
    tarn_avro_optional(out, true);
    tarn_avro_array_begin(out, count);
    for (size_t i = 0; i < file->bounds_count; i++) {
        const Tarn__V1__IcebergBounds *bounds = file->bounds[i];
        if (!is_known(bounds, which))
            continue;
        tarn_avro_long(out, bounds->field_id);
        if (which < LOWER_BOUNDS)
            tarn_avro_long(out, which == VALUE_COUNTS || bounds->only_nulls ? file->rows : 0);
        else
            tarn_avro_bytes(out,
                            tarn_wire_bytes(which == LOWER_BOUNDS ? bounds->lower : bounds->upper));
    }
    tarn_avro_array_end(out);
}

/* A generation serves as the snapshot's id and as both sequence numbers. */
static void add_file(manifest *self, const listed_file *file)
{
    Tarn__V1__IcebergManifest *totals = &self->totals;
    tarn_builder *out = &self->avro.records;
    bool is_added = file->generation == self->draft->folder->generation;

    tarn_avro_long(out, is_added);
    for (int i = 0; i < 3; i++) {
        tarn_avro_optional(out, true);
        tarn_avro_long(out, file->generation);
    }
    tarn_avro_long(out, self->holds);
    add_url(out, file->location, file->key, &self->url);
    tarn_avro_text(out, "PARQUET");
    tarn_iceberg_spec_avro_record(self->spec, &self->partition, out);
    tarn_avro_long(out, file->rows);
    tarn_avro_long(out, file->size);
    for (metric which = 0; which < METRIC_COUNT; which++)
        add_metric(out, file, which);

    if (self->avro.record_count++ == 0 || file->generation < totals->least_generation)
        totals->least_generation = file->generation;
    *(is_added ? &totals->added_files : &totals->existing_files) += 1;
    *(is_added ? &totals->added_rows : &totals->existing_rows) += file->rows;
    totals->file_bytes += file->size;
}

/* Equal bounds on its paths tell readers the one data file that a delete file applies to. */
static void add_deletes(manifest *self, const tarn_iceberg_entry *entry)
{
    Tarn__V1__IcebergBounds paths = TARN__V1__ICEBERG_BOUNDS__INIT;
    tarn_builder url = {0};

    tarn_iceberg_entry_url(self->draft, entry, &url);
    paths.field_id = TARN_ICEBERG_PATH_FIELD_ID;
    paths.no_nulls = paths.has_lower = paths.has_upper = true;
    paths.lower = paths.upper = tarn_wire_binary(tarn_builder_bytes(&url));
    for (size_t i = 0; i < entry->n_deletes; i++) {
        const Tarn__V1__IcebergDeleteFile *file = entry->deletes[i];
        add_file(self,
                 &(listed_file){self->draft->folder->location, file->key, file->generation,
                                file->rows, file->size, &(Tarn__V1__IcebergBounds *){&paths}, 1});
    }
    self->avro.records.failed |= url.failed;
    tarn_builder_free(&url);
}

static tarn_status add_entry(manifest *self, const tarn_iceberg_entry *entry, tarn_error *err)
{
    const tarn_planned_file *file = entry->file;
    bool fits = false;

    if (self->holds == DATA ? !tarn_iceberg_entry_is_listed(entry) : entry->n_deletes == 0)
        return TARN_OK;
    TARN_TRY(tarn_iceberg_spec_values(self->spec, tarn_wire_bytes(file->partition),
                                      &self->partition, &fits, err));
    if (self->holds == DATA)
        add_file(self, &(listed_file){self->draft->plan.locations[file->location], file->key,
                                      entry->generation, file->rows, file->size, entry->bounds,
                                      entry->n_bounds});
    else
        add_deletes(self, entry);
    return TARN_OK;
}

static tarn_status store_avro(const tarn_iceberg_draft *draft, tarn_arena *arena,
                              const char *suffix, const tarn_avro_file *avro, char **key,
                              int64_t *size, tarn_error *err)
{
    tarn_builder bytes = {0};
    tarn_status status = tarn_avro_file_encode(avro, &bytes, err);

    if (status == TARN_OK)
        status = tarn_iceberg_folder_put(draft->folder, arena, suffix, tarn_builder_bytes(&bytes),
                                         key, err);
    *size = (int64_t)bytes.len;
    tarn_builder_free(&bytes);
    return status;
}

static int spec_id_of(const Tarn__V1__IcebergLeaf *leaf)
{
    return leaf->unpartitioned ? TARN_ICEBERG_UNPARTITIONED_SPEC_ID : 0;
}

static tarn_status store_manifest(manifest *self, tarn_arena *arena,
                                  const Tarn__V1__IcebergLeaf *leaf,
                                  Tarn__V1__IcebergManifest **out, tarn_error *err)
{
    const char spec_id[] = {(char)('0' + spec_id_of(leaf)), '\0'};
    const tarn_avro_property properties[] = {
        {"schema", self->draft->schema_text},
        {"schema-id", self->draft->schema_id_text},
        {"partition-spec", leaf->unpartitioned ? "[]" : self->draft->spec_text},
        {"partition-spec-id", spec_id},
        {"format-version", "2"},
        {"content", self->holds == DATA ? "data" : "deletes"},
    };
    tarn_avro_file avro = self->avro;
    tarn_builder fields = {0};
    tarn_builder schema = {0};

    tarn_iceberg_spec_avro_fields(self->spec, &fields);
    tarn_builder_printf(&schema, ENTRY_SCHEMA, tarn_builder_string(&fields));
    avro.schema = tarn_builder_string(&schema);
    avro.properties = properties;
    avro.property_count = TARN_COUNT(properties);
    *out = tarn_arena_copy(arena, &self->totals, sizeof self->totals);

    tarn_status status = *out && !fields.failed && !schema.failed
                             ? store_avro(self->draft, arena, "manifest.avro", &avro, &(*out)->key,
                                          &(*out)->size, err)
                             : tarn_fail_no_memory(err);
    tarn_builder_free(&fields);
    tarn_builder_free(&schema);
    return status;
}

static tarn_status write_manifest(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                  const Tarn__V1__IcebergEntries *all, content holds,
                                  Tarn__V1__IcebergLeaf *leaf, tarn_error *err)
{
    const tarn_iceberg_spec none = {.definition = draft->spec.definition};
    manifest self = {.draft = draft,
                     .spec = leaf->unpartitioned ? &none : &draft->spec,
                     .holds = holds,
                     .totals = TARN__V1__ICEBERG_MANIFEST__INIT};
    tarn_status status = TARN_OK;

    for (size_t i = 0; i < all->n_entries && status == TARN_OK; i++)
        status = add_entry(&self, all->entries[i], err);
    if (status == TARN_OK && self.avro.record_count > 0)
        status =
            store_manifest(&self, arena, leaf, holds == DATA ? &leaf->data : &leaf->deletes, err);
    tarn_builder_free(&self.avro.records);
    tarn_builder_free(&self.url);
    return status;
}

/* The least and the greatest value of one partition field. */
typedef struct {
    bool has_null;
    bool has_value;
    tarn_value lower;
    tarn_value upper;
} extremes;

static tarn_status include_value(tarn_arena *scratch, const tarn_type *type, tarn_value value,
                                 extremes *seen, tarn_error *err)
{
    seen->has_null |= value.is_null;
    if (value.is_null)
        return TARN_OK;
    if (tarn_type_holds_bytes(type) &&
        !(value.bytes.data = tarn_arena_copy(scratch, value.bytes.data, value.bytes.len)))
        return tarn_fail_no_memory(err);
    if (!seen->has_value || tarn_value_compare(type, &value, &seen->lower) < 0)
        seen->lower = value;
    if (!seen->has_value || tarn_value_compare(type, &value, &seen->upper) > 0)
        seen->upper = value;
    seen->has_value = true;
    return TARN_OK;
}

static tarn_status bound_partitions(const tarn_iceberg_spec *spec, tarn_arena *arena,
                                    const Tarn__V1__IcebergEntries *all,
                                    Tarn__V1__IcebergLeaf *leaf, tarn_error *err)
{
    extremes seen[TARN_PARTITION_MAX_PARTS] = {0};
    tarn_partition_values partition;

    for (size_t i = 0; i < all->n_entries; i++) {
        bool fits = false;
        TARN_TRY(tarn_iceberg_spec_values(spec, tarn_wire_bytes(all->entries[i]->file->partition),
                                          &partition, &fits, err));
        leaf->unpartitioned = !fits;
        if (!fits)
            return TARN_OK;
        for (size_t f = 0; f < spec->count; f++)
            TARN_TRY(
                include_value(arena, spec->fields[f].type, partition.values[f], &seen[f], err));
    }
    leaf->partition_bounds =
        tarn_wire_new_list(arena, &tarn__v1__iceberg_bounds__descriptor, spec->count);
    if (!leaf->partition_bounds)
        return tarn_fail_no_memory(err);
    for (size_t f = 0; f < spec->count; f++) {
        Tarn__V1__IcebergBounds *bounds = leaf->partition_bounds[leaf->n_partition_bounds++];
        bounds->no_nulls = !seen[f].has_null;
        if (seen[f].has_value)
            TARN_TRY(tarn_iceberg_bounds_set(arena, spec->fields[f].type, &seen[f].lower,
                                             &seen[f].upper, bounds, err));
    }
    return TARN_OK;
}

tarn_status tarn_iceberg_leaf_write(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                    tarn_iceberg_entry **entries, size_t count,
                                    Tarn__V1__IcebergLeaf *leaf, tarn_error *err)
{
    Tarn__V1__IcebergEntries all = TARN__V1__ICEBERG_ENTRIES__INIT;

    all.entries = entries;
    all.n_entries = count;
    leaf->first = tarn_wire_new(arena, &tarn__v1__planned_file__descriptor);
    if (!leaf->first)
        return tarn_fail_no_memory(err);
    leaf->first->partition = entries[0]->file->partition;
    leaf->first->bucket = entries[0]->file->bucket;
    leaf->first->membership_id = entries[0]->file->membership_id;
    leaf->generation = draft->folder->generation;
    leaf->entry_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        leaf->owns_files |= entries[i]->kind == TARN_ICEBERG_DERIVED || entries[i]->n_deletes > 0;
    TARN_TRY(bound_partitions(&draft->spec, arena, &all, leaf, err));
    TARN_TRY(write_manifest(draft, arena, &all, DATA, leaf, err));
    TARN_TRY(write_manifest(draft, arena, &all, POSITION_DELETES, leaf, err));
    return tarn_iceberg_folder_save(draft->folder, arena, &all.base, &leaf->key, err);
}

static void add_partition_bounds(tarn_builder *out, const Tarn__V1__IcebergLeaf *leaf)
{
    tarn_avro_optional(out, true);
    tarn_avro_array_begin(out, leaf->n_partition_bounds);
    for (size_t i = 0; i < leaf->n_partition_bounds; i++) {
        const Tarn__V1__IcebergBounds *bounds = leaf->partition_bounds[i];
        tarn_builder_byte(out, !bounds->no_nulls);
        tarn_avro_optional(out, true);
        tarn_builder_byte(out, false);
        if (tarn_avro_optional(out, bounds->has_lower))
            tarn_avro_bytes(out, tarn_wire_bytes(bounds->lower));
        if (tarn_avro_optional(out, bounds->has_upper))
            tarn_avro_bytes(out, tarn_wire_bytes(bounds->upper));
    }
    tarn_avro_array_end(out);
}

static void list_manifest(const tarn_iceberg_draft *draft, const Tarn__V1__IcebergLeaf *leaf,
                          content holds, tarn_avro_file *list, tarn_builder *scratch)
{
    const Tarn__V1__IcebergManifest *listed = holds == DATA ? leaf->data : leaf->deletes;

    if (!listed)
        return;
    const int64_t numbers[] = {
        listed->size,        spec_id_of(leaf),         holds,
        leaf->generation,    listed->least_generation, leaf->generation,
        listed->added_files, listed->existing_files,   0,
        listed->added_rows,  listed->existing_rows,    0,
    };
    add_url(&list->records, draft->folder->location, listed->key, scratch);
    for (size_t i = 0; i < TARN_COUNT(numbers); i++)
        tarn_avro_long(&list->records, numbers[i]);
    add_partition_bounds(&list->records, leaf);
    list->record_count++;
}

tarn_status tarn_iceberg_list_write(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                    Tarn__V1__IcebergRoot *root, tarn_error *err)
{
    static const tarn_avro_property VERSION = {"format-version", "2"};
    tarn_avro_file list = {.schema = LIST_SCHEMA, .properties = &VERSION, .property_count = 1};
    tarn_builder url = {0};
    int64_t size = 0;

    for (size_t i = 0; i < root->n_leaves; i++) {
        list_manifest(draft, root->leaves[i], DATA, &list, &url);
        list_manifest(draft, root->leaves[i], POSITION_DELETES, &list, &url);
    }
    tarn_status status =
        store_avro(draft, arena, "list.avro", &list, &root->manifest_list_key, &size, err);
    tarn_builder_free(&list.records);
    tarn_builder_free(&url);
    return status;
}
