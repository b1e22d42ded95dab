/* The data directory: its lock, its tokens and client.env. */
#ifndef TARN_SUPERVISE_DIRECTORY_H
#define TARN_SUPERVISE_DIRECTORY_H

#include "common/connect/environment.h"

#define TARN_DIRECTORY_TOKEN_BYTES 128

typedef struct {
    const char *path;                       /* absolute */
    char token[TARN_DIRECTORY_TOKEN_BYTES]; /* the administrator's; both are made at the first start
                                             */
    char worker_token[TARN_DIRECTORY_TOKEN_BYTES];
    int fd;
    int lock_fd;
} tarn_directory;

/* Like mkdir -p, durably. *out is the path with every link resolved. */
TARN_CHECKED tarn_status tarn_directory_make(tarn_arena *arena, const char *path, unsigned mode,
                                             const char **out, tarn_error *err);

/* Creates it if need be. TARN_EXISTS if another daemon has it. The arena must outlive it. */
TARN_CHECKED tarn_status tarn_directory_open(tarn_arena *arena, const char *path,
                                             tarn_directory *out, tarn_error *err);
/* A reader finds the whole file or none, and only its owner can read it. */
TARN_CHECKED tarn_status tarn_directory_write(const tarn_directory *directory, const char *name,
                                              tarn_builder *text, tarn_error *err);
/* Writes client.env, whose presence says that the daemon is ready. */
TARN_CHECKED tarn_status tarn_directory_announce(const tarn_directory *directory,
                                                 const tarn_environment *settings, tarn_error *err);
/* Removes client.env and releases the lock. Does nothing to a zeroed struct. */
void tarn_directory_close(tarn_directory *directory);

/* Reads as much of a small file as fits, with a NUL after it. False, with errno, on failure. */
bool tarn_directory_read(int directory_fd, const char *name, char *text, size_t size);

#endif
