/* What libpq reports, in Tarn's terms. */
#ifndef TARN_PG_FAILURE_H
#define TARN_PG_FAILURE_H

#include "server/pg/pool.h"

#include <libpq-fe.h>

/* `statement` names what failed, in messages that the SQL did not choose itself. */
void tarn_pg_failure_from_result(const PGresult *result, const char *statement,
                                 tarn_pg_failure *out);

/* Records TARN_UNAVAILABLE as "<what>: <libpq's reason>". */
tarn_status tarn_pg_fail_connection(const PGconn *pg, const char *what, tarn_error *err);

#endif
