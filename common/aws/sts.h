/* Calls to the Security Token Service, of AWS or of a server that speaks as it does. */
#ifndef TARN_AWS_STS_H
#define TARN_AWS_STS_H

#include "common/aws/credentials.h"

typedef struct {
    tarn_sigv4_fields form;
    const tarn_credentials *signer; /* NULL: the form proves who calls */
    const char *subject;            /* what a refusal is said to be of */
    const tarn_interrupt *interrupt;
} tarn_sts_call;

/* Asks once, at the endpoint of the settings or else AWS's own. TARN_UNAVAILABLE may pass. */
TARN_CHECKED tarn_status tarn_sts_send(const tarn_aws_settings *settings, tarn_http *http,
                                       tarn_sts_call call, tarn_credentials *out, tarn_error *err);

#endif
