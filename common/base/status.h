/* How every Tarn call reports failure. Installed beside tarn.h as tarn_status.h. */
#ifndef TARN_STATUS_H
#define TARN_STATUS_H

typedef enum {
    TARN_OK = 0,
    TARN_INVALID = 1,         /* bad input: an argument, a row, an expression */
    TARN_NOT_FOUND = 2,       /* no such table, version, commit or object */
    TARN_EXISTS = 3,          /* the name is taken */
    TARN_CONFLICT = 4,        /* another commit or writer won; nothing was changed */
    TARN_UNAUTHENTICATED = 5, /* the token is missing or wrong */
    TARN_DENIED = 6,          /* the caller may not do this */
    TARN_UNAVAILABLE = 7,     /* a server cannot be reached or is busy; trying again may work */
    TARN_TOO_LARGE = 8,       /* past a stated limit */
    TARN_UNSUPPORTED = 9,     /* valid input that this release does not handle */
    TARN_CORRUPT = 10,        /* stored bytes are damaged */
    TARN_IO = 11,             /* storage failed */
    TARN_NO_MEMORY = 12,
    TARN_CANCELLED = 13,
    TARN_UNKNOWN_OUTCOME = 14, /* a commit may or may not have landed; its files are kept */
    TARN_INTERNAL = 15,        /* a bug in Tarn */
} tarn_status;

#define TARN_ERROR_MAX_BYTES 1024

/* Owned by the caller and written only on failure. The message is UTF-8, for people. */
typedef struct {
    tarn_status status;
    char message[TARN_ERROR_MAX_BYTES];
} tarn_error;

#define TARN_CHECKED __attribute__((warn_unused_result))

#endif
