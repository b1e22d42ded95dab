/* Which calls the audit log hears of, and what it is told. */
#ifndef TARN_AUDIT_RECORD_H
#define TARN_AUDIT_RECORD_H

#include "server/catalog/request.h"

/* For tarn_request_record(). */
void tarn_audit_queue_change(tarn_request *request);

/* Hears of every answer, of which one is NULL, and batches the plans and the refusals. */
void tarn_audit_conclude(const tarn_request *request, const ProtobufCMessage *response,
                         const tarn_error *failure);

#endif
