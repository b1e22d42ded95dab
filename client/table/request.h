/* Help with the small calls to the catalog. */
#ifndef TARN_TABLE_REQUEST_H
#define TARN_TABLE_REQUEST_H

#include "client/table/client.h"

/* For a call whose answer says nothing. */
TARN_CHECKED tarn_status tarn_request_send(tarn_client *client, const ProtobufCMessage *request,
                                           tarn_error *err);

#endif
