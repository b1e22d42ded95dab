/* librdkafka's settings: Tarn's defaults, then a file, the environment and flags, in that order. */
#ifndef TARN_INGEST_KAFKA_SETTINGS_H
#define TARN_INGEST_KAFKA_SETTINGS_H

#include "client/cli/command.h"

#include <librdkafka/rdkafka.h>

/* A consumer that has not been asked for anything yet. It logs its warnings to the console. */
TARN_CHECKED tarn_status kafka_client_new(cli_call *call, rd_kafka_t **out, tarn_error *err);

#endif
