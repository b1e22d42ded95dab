/*
 * Finds the partitions of the topics that match, and fetches them all into one queue from the
 * job's own offsets. It joins no group and commits nothing to Kafka.
 */
#ifndef TARN_INGEST_KAFKA_CONSUMER_H
#define TARN_INGEST_KAFKA_CONSUMER_H

#include "client/ingest/kafka/topics.h"

#include <regex.h>

/* Set the first four, zero the rest, and load the topics. */
typedef struct {
    rd_kafka_t *client;
    tarn_strings patterns; /* each a shell pattern or, after ^, a regular expression */
    bool starts_at_end;    /* of the partitions that a new job first finds */
    bool skips_lost;       /* goes on from the oldest message, where an offset is gone */

    kafka_topics topics;
    rd_kafka_queue_t *queue;
    size_t started; /* partitions */
    size_t drained;
    /* Private. */
    regex_t *expressions;
    size_t compiled;
} kafka_consumer;

/* Checks the patterns. Close it even if this fails. */
TARN_CHECKED tarn_status kafka_consumer_open(kafka_consumer *self, tarn_error *err);
/* Also destroys the client. */
void kafka_consumer_close(kafka_consumer *self);

/*
 * Starts on the partitions that are new, and gives each an offset. TARN_UNAVAILABLE if the brokers
 * do not answer, or are not ready; it can then be called again.
 */
TARN_CHECKED tarn_status kafka_consumer_discover(kafka_consumer *self, tarn_error *err);

static inline kafka_partition *kafka_partition_of(const rd_kafka_message_t *message)
{
    kafka_topic *topic = message->rkt ? rd_kafka_topic_opaque(message->rkt) : NULL;

    return topic && (size_t)message->partition < topic->count
               ? &topic->partitions[message->partition]
               : NULL;
}

/* For a message that is an error. TARN_OK if the job can go on. */
TARN_CHECKED tarn_status kafka_consumer_recover(kafka_consumer *self,
                                                const rd_kafka_message_t *message, tarn_error *err);

#endif
