/* The job that keeps a table's Iceberg metadata current. README.md in this folder explains it. */
#ifndef TARN_INTEROP_ICEBERG_PUBLISH_H
#define TARN_INTEROP_ICEBERG_PUBLISH_H

#include "client/interop/iceberg/sweep.h"

/* Publishes the latest version, and sweeps if that is due. The lease is of the table's job. */
TARN_CHECKED tarn_status tarn_iceberg_publish(tarn_client *client, int64_t table_id,
                                              const char *lease_id,
                                              tarn_ownership_check require_ownership,
                                              tarn_error *err);

#endif
