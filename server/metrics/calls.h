/* How many calls of each method ended how, and how long they took. */
#ifndef TARN_METRICS_CALLS_H
#define TARN_METRICS_CALLS_H

#include "server/rpc/call.h"

typedef struct tarn_call_meter tarn_call_meter;

/* NULL if out of memory. Free it with free(). */
tarn_call_meter *tarn_call_meter_new(const ProtobufCServiceDescriptor *service);
/* Counts the call when it ends. */
void tarn_call_meter_start(tarn_call_meter *meter, tarn_call *call);
void tarn_call_meter_write(const tarn_call_meter *meter, tarn_builder *out);

#endif
