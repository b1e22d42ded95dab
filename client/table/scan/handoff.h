/* A scan's pieces as a message, with all that another process needs to read them. */
#ifndef TARN_TABLE_SCAN_HANDOFF_H
#define TARN_TABLE_SCAN_HANDOFF_H

#include "client/table/scan/scan.h"
#include "tarn/v1/handoff.pb-c.h"

/* The message borrows from the scan and the arena. Takes the lease that readers share. */
TARN_CHECKED tarn_status tarn_handoff_encode(tarn_arena *arena, tarn_scan *scan,
                                             Tarn__V1__Split *out, tarn_error *err);
/* Fills a new scan. The message must live in its arena. */
TARN_CHECKED tarn_status tarn_handoff_decode(tarn_scan *scan, const Tarn__V1__Split *split,
                                             tarn_error *err);

#endif
