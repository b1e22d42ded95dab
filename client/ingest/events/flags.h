/* The options of the sources that decode messages. */
#ifndef TARN_INGEST_EVENTS_FLAGS_H
#define TARN_INGEST_EVENTS_FLAGS_H

#include "client/cli/command.h"
#include "client/ingest/events/decoder.h"

#define INGEST_DECODING_FLAGS                                                                    \
    {"table", "TABLE", .help = "put every row in this table"},                                   \
        {"unavailable", "TEXT", .help = "Debezium's unavailable.value.placeholder, if changed"}, \
    {                                                                                            \
        "decimals", "base64|text", .help = "how events with no schema spell a decimal column"    \
    }

/* Also reads the job's options. Its usual name is `kind`, and where it was told to write. */
TARN_CHECKED tarn_status ingest_decoding_options(cli_call *call, const char *kind,
                                                 ingest_options *job, ingest_decoding *out,
                                                 tarn_error *err);

#endif
