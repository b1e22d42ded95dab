/*
 * The mirror's two publications, which name their tables. PostgreSQL refuses to update or delete
 * from a table that has no replica identity if that is published, so such a table goes in the one
 * that has only inserts and truncations.
 */
#ifndef TARN_MIRROR_PUBLICATION_H
#define TARN_MIRROR_PUBLICATION_H

#include "client/ingest/postgres/catalog.h"

/*
 * Brings them in line with the catalog, which it then reads again. It runs no statement that is not
 * needed. A table that is locked is left for later, with a membership of 0.
 */
TARN_CHECKED tarn_status mirror_publish(const mirror_source *source, const mirror_state *state,
                                        mirror_catalog *catalog, tarn_error *err);
TARN_CHECKED tarn_status mirror_unpublish(const mirror_source *source, tarn_error *err);

#endif
