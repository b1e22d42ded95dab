/* The objects in a table's folder for Iceberg, each named for the generation that wrote it. */
#ifndef TARN_INTEROP_ICEBERG_FOLDER_H
#define TARN_INTEROP_ICEBERG_FOLDER_H

#include "client/parquet/writer.h"
#include "client/table/client.h"

/* Thread-safe. Keys are relative to the location. */
typedef struct {
    const char *location;
    tarn_store *store;
    int64_t generation;
    uint32_t salt; /* a copy of the catalog can give out the same generation */
    atomic_size_t named_count;
} tarn_iceberg_folder;

TARN_CHECKED tarn_status tarn_iceberg_folder_init(tarn_iceberg_folder *folder, tarn_client *client,
                                                  const char *location, int64_t generation,
                                                  tarn_error *err);

/* 0 unless a publisher could have given this key (G3). */
int64_t tarn_iceberg_key_generation(const char *key);
/* Appends what readers call the object. */
void tarn_iceberg_url(const char *location, const char *key, tarn_builder *out);

/* These store a new object durably, and give its key in the arena. */
TARN_CHECKED tarn_status tarn_iceberg_folder_put(tarn_iceberg_folder *folder, tarn_arena *arena,
                                                 const char *suffix, tarn_bytes contents,
                                                 char **key, tarn_error *err);
TARN_CHECKED tarn_status tarn_iceberg_folder_save(tarn_iceberg_folder *folder, tarn_arena *arena,
                                                  const ProtobufCMessage *message, char **key,
                                                  tarn_error *err);
/* A message that was saved, as tarn_wire_unpack() gives it. TARN_CORRUPT if it has changed. */
TARN_CHECKED tarn_status tarn_iceberg_folder_load(const tarn_iceberg_folder *folder,
                                                  tarn_arena *arena, const char *key,
                                                  const ProtobufCMessageDescriptor *type, void *out,
                                                  tarn_error *err);

/* A new Parquet file. Start from {0}, and close it whatever happens. */
typedef struct {
    char *key;
    tarn_upload *upload;
    tarn_parquet_writer *writer;
} tarn_iceberg_parquet;

TARN_CHECKED tarn_status tarn_iceberg_parquet_open(tarn_iceberg_parquet *file,
                                                   tarn_iceberg_folder *folder, tarn_arena *arena,
                                                   const char *suffix, const tarn_schema *schema,
                                                   size_t memory_bytes, tarn_pool *pool,
                                                   tarn_error *err);
TARN_CHECKED tarn_status tarn_iceberg_parquet_finish(tarn_iceberg_parquet *file,
                                                     tarn_parquet_summary *out, tarn_error *err);
/* Leaves it {0}. */
void tarn_iceberg_parquet_close(tarn_iceberg_parquet *file);

#endif
