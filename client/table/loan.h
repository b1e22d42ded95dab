/* Credentials for S3 that the daemon lends to a client which has none of its own. */
#ifndef TARN_TABLE_LOAN_H
#define TARN_TABLE_LOAN_H

#include "client/rpc/rpc.h"
#include "client/store/store.h"
#include "tarn/v1/credentials.pb-c.h"

typedef struct {
    Tarn__V1__Purpose kind;
    int64_t id;
} tarn_purpose;

static inline tarn_purpose tarn_for_reading(int64_t table_id)
{
    return (tarn_purpose){TARN__V1__PURPOSE__PURPOSE_READ, table_id};
}

static inline tarn_purpose tarn_for_writing(int64_t table_id)
{
    return (tarn_purpose){TARN__V1__PURPOSE__PURPOSE_WRITE, table_id};
}

/* What only workers do can give 0. */
static inline tarn_purpose tarn_for_upkeep(int64_t location_id)
{
    return (tarn_purpose){TARN__V1__PURPOSE__PURPOSE_UPKEEP, location_id};
}

static inline tarn_purpose tarn_for_stamps(void)
{
    return (tarn_purpose){TARN__V1__PURPOSE__PURPOSE_STAMPS, 0};
}

/* Set the first three, and zero the rest. It stays in place for as long as its store is open. */
typedef struct {
    tarn_rpc *rpc;
    const char *location;
    tarn_purpose purpose;
    bool is_taken; /* if not, the store goes by the AWS settings, and serves every purpose */
    bool may_delete;
} tarn_loan;

/* Whether the daemon is to be asked for this location's credentials. */
TARN_CHECKED tarn_status tarn_loan_is_wanted(const char *location, bool *out, tarn_error *err);

/* As tarn_store_open(), on a loan if one is wanted and the daemon lends. The store renews it. */
TARN_CHECKED tarn_status tarn_loan_open_store(tarn_loan *loan, tarn_store_options options,
                                              tarn_store **out, tarn_error *err);

static inline bool tarn_loan_serves(const tarn_loan *loan, tarn_purpose purpose)
{
    return !loan->is_taken ||
           (loan->purpose.kind == purpose.kind && loan->purpose.id == purpose.id);
}

#endif
