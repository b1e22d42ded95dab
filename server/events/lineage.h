/*
 * Sends the outbox of sql/015_lineage.sql to an OpenLineage receiver. It has a thread and a
 * connection to PostgreSQL of its own, and holds no transaction open while it waits.
 */
#ifndef TARN_EVENTS_LINEAGE_H
#define TARN_EVENTS_LINEAGE_H

#include "server/events/receiver.h"

/* In place of a URL, it stops the whole catalog from gathering events. */
#define TARN_LINEAGE_OFF "off"

typedef struct tarn_lineage tarn_lineage;

/* Blocks until the catalog knows. With no URL, or TARN_LINEAGE_OFF, *out is NULL. */
TARN_CHECKED tarn_status tarn_lineage_start(const char *postgres_url,
                                            const tarn_receiver_options *options,
                                            tarn_lineage **out, tarn_error *err);
/* What has not been sent stays in the outbox. */
void tarn_lineage_stop(tarn_lineage *self);

#endif
