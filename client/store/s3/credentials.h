/* Finds credentials where the AWS tools would. It never contacts an instance metadata service. */
#ifndef TARN_STORE_S3_CREDENTIALS_H
#define TARN_STORE_S3_CREDENTIALS_H

#include "client/store/s3/http.h"
#include "client/store/s3/settings.h"
#include "client/store/store.h"

/*
 * Tries the variables, then the profile as it is now: keys, a web identity, or credential_process.
 * `out` starts zeroed, and stays so if there are none. TARN_UNAVAILABLE may pass.
 */
TARN_CHECKED tarn_status tarn_aws_credentials_find(const tarn_aws_settings *settings,
                                                   tarn_http *http, const tarn_interrupt *interrupt,
                                                   tarn_credentials *out, tarn_error *err);

/* Refuses what could not travel in a header. */
TARN_CHECKED tarn_status tarn_credentials_check(const tarn_credentials *credentials,
                                                tarn_error *err);

#endif
