/* Finds credentials where the AWS tools would. It never contacts an instance metadata service. */
#ifndef TARN_AWS_CREDENTIALS_H
#define TARN_AWS_CREDENTIALS_H

#include "common/aws/http.h"
#include "common/aws/reply.h"
#include "common/aws/settings.h"

#define TARN_CREDENTIALS_MARK_BYTES 48

typedef struct {
    char key_id[256]; /* empty: requests are not signed */
    char secret[256];
    char token[8192];   /* empty unless they are temporary */
    int64_t expires_ms; /* since 1970; 0: not known to expire */
    /* If not empty, they can write only files whose names bear this. */
    char mark[TARN_CREDENTIALS_MARK_BYTES];
} tarn_credentials;

/*
 * Tries the variables, then the profile as it is now: keys, a web identity, or credential_process.
 * `out` starts zeroed, and stays so if there are none. TARN_UNAVAILABLE may pass.
 */
TARN_CHECKED tarn_status tarn_aws_credentials_find(const tarn_aws_settings *settings,
                                                   tarn_http *http, const tarn_interrupt *interrupt,
                                                   tarn_credentials *out, tarn_error *err);

/* Whether the variables or the profile name any source for the above. No I/O. */
bool tarn_aws_credentials_are_named(const tarn_aws_settings *settings);

/* Copies keys that came from `source`, which a failure names. */
TARN_CHECKED tarn_status tarn_credentials_accept(const tarn_s3_entry *keys, const char *source,
                                                 tarn_credentials *out, tarn_error *err);
/* Refuses what could not travel in a header. */
TARN_CHECKED tarn_status tarn_credentials_check(const tarn_credentials *credentials,
                                                tarn_error *err);

#endif
