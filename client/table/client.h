/* What every handle shares: the daemon, storage, and the limits on an operation. Thread-safe. */
#ifndef TARN_TABLE_CLIENT_H
#define TARN_TABLE_CLIENT_H

#include "client/include/tarn.h"
#include "client/parquet/footer.h"
#include "client/rpc/rpc.h"
#include "client/table/loan.h"
#include "tarn/v1/tables.pb-c.h"

#include <stdatomic.h>

struct tarn_client {
    size_t threads;
    size_t memory_bytes;
    tarn_interrupt interrupt;
    tarn_footer_cache *footers;
    tarn_rpc *rpc;
    /* Private. */
    atomic_size_t references;
    _Atomic(struct tarn_open_store *) stores;
};

/* Each reference ends with tarn_client_close(). */
tarn_client *tarn_client_retain(tarn_client *client);

/* As tarn_rpc_call(). */
TARN_CHECKED tarn_status tarn_client_call(tarn_client *client, tarn_arena *arena,
                                          const ProtobufCMessage *request, void *response,
                                          tarn_error *err);

/* The store for a location, fit for that purpose. It lasts as long as the client. */
TARN_CHECKED tarn_status tarn_client_store(tarn_client *client, const char *location,
                                           tarn_purpose purpose, tarn_store **out, tarn_error *err);
/* False if the credentials for the upkeep of a location are a loan that only lets one look. */
TARN_CHECKED tarn_status tarn_client_may_delete(tarn_client *client, const char *location,
                                                int64_t location_id, bool *out, tarn_error *err);

/* Protobuf-c's strings are not const, though packing only reads them. NULL becomes "". */
static inline char *tarn_request_text(const char *text)
{
    return (char *)(text ? text : "");
}

/* As a repeated field in the arena, which borrows the text. */
TARN_CHECKED tarn_status tarn_request_pairs(tarn_arena *arena, tarn_pairs pairs,
                                            Tarn__V1__Pair ***out, size_t *count, tarn_error *err);

/* A fresh id, with which the daemon knows a request that is repeated after a lost reply. */
TARN_CHECKED tarn_status tarn_request_id(char out[TARN_ID_BYTES], tarn_error *err);

/* A message as bytes for a caller to carry. */
TARN_CHECKED tarn_status tarn_blob_pack(const ProtobufCMessage *message, tarn_blob *out,
                                        tarn_error *err);

#endif
