/* What the AWS variables, and one profile of the AWS config and credentials files, say. */
#ifndef TARN_AWS_SETTINGS_H
#define TARN_AWS_SETTINGS_H

#include "common/base/arena.h"

#define TARN_S3_SCHEME "s3://"

typedef enum {
    TARN_AWS_KEY_ID,
    TARN_AWS_SECRET,
    TARN_AWS_TOKEN,
    TARN_AWS_CREDENTIAL_PROCESS,
    TARN_AWS_ROLE,
    TARN_AWS_ROLE_SESSION,
    TARN_AWS_IDENTITY_FILE,
    TARN_AWS_SSO_ACCOUNT,
    TARN_AWS_STS_ENDPOINT,
    TARN_AWS_ENDPOINT,
    TARN_AWS_REGION,
    TARN_AWS_ADDRESSING,
    TARN_AWS_CA_BUNDLE,
    TARN_AWS_CHECKSUMS,
    TARN_AWS_MAX_ATTEMPTS,
    TARN_AWS_SETTING_COUNT
} tarn_aws_setting;

/* NULL where unset or empty. */
typedef struct {
    const char *of[TARN_AWS_SETTING_COUNT];
} tarn_aws_values;

typedef struct {
    const char *profile_name; /* NULL: the default one, which need not exist */
    const char *config_path;
    const char *credentials_path;
    tarn_aws_values environment;
    tarn_aws_values profile;
} tarn_aws_settings;

/* Everything is copied into the arena, so no other thread need read the environment. */
TARN_CHECKED tarn_status tarn_aws_settings_load(tarn_arena *arena, tarn_aws_settings *out,
                                                tarn_error *err);
/* The profile as the files have it now. */
TARN_CHECKED tarn_status tarn_aws_settings_read_profile(const tarn_aws_settings *settings,
                                                        tarn_arena *arena, tarn_aws_values *out,
                                                        tarn_error *err);

/* What follows the region in AWS's host names. */
const char *tarn_aws_domain(const char *region);

static inline const char *tarn_aws_settings_get(const tarn_aws_settings *settings,
                                                tarn_aws_setting which)
{
    const char *value = settings->environment.of[which];
    return value ? value : settings->profile.of[which];
}

#endif
