/* The flags of every command that reads users' files. */
#ifndef TARN_CLI_FILE_FLAGS_H
#define TARN_CLI_FILE_FLAGS_H

#include "client/cli/command.h"

extern const cli_flag cli_file_flags[];

/* From --format. It stays automatic if the flag was not given. */
TARN_CHECKED tarn_status cli_format(cli_call *call, tarn_format *out, tarn_error *err);
/* Progress and notices go to the console. */
TARN_CHECKED tarn_status cli_file_options(cli_call *call, tarn_file_read_options *out,
                                          tarn_error *err);

#endif
