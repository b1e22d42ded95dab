/* What the audit log keeps of a request. No I/O. */
#ifndef TARN_AUDIT_DETAIL_H
#define TARN_AUDIT_DETAIL_H

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

/* A new object, of the fields that are set and hold no secret and no row's value (L8), or NULL. */
json_t *tarn_audit_detail(const ProtobufCMessage *request);
/* A new string, cut to a length that any name fits. */
json_t *tarn_audit_text(const char *text);

#endif
