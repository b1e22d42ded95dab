/* The topics that a job reads or has read, and its offset in each partition: its checkpoint. */
#ifndef TARN_INGEST_KAFKA_TOPICS_H
#define TARN_INGEST_KAFKA_TOPICS_H

#include "client/ingest/events/decoder.h"
#include "common/base/arena.h"

#include <librdkafka/rdkafka.h>

#define KAFKA_MAX_PARTITIONS 50000 /* of a job; with their topics' names, they fit a checkpoint */

typedef struct {
    int64_t offset; /* of the first message that has not been applied */
    /* While it is being read. */
    const char *label;
    int64_t end; /* the offset after its last message, when it was first seen */
    bool is_started;
    bool is_drained; /* up to that end */
    ingest_stream stream;
} kafka_partition;

typedef struct kafka_topic {
    tarn_bytes name; /* with a NUL after it */
    struct kafka_topic *next;
    rd_kafka_topic_t *handle; /* NULL unless it is being read */
    kafka_partition *partitions;
    size_t count;
    size_t capacity;
} kafka_topic;

/* Start from {0}. */
typedef struct {
    const char *cluster_id; /* NULL or "": unknown */
    kafka_topic *first;
    size_t partition_count;
    tarn_arena arena;
    ingest_index index;
} kafka_topics;

TARN_CHECKED tarn_status kafka_topics_load(kafka_topics *topics, tarn_bytes saved, tarn_error *err);
void kafka_topics_save(const kafka_topics *topics, tarn_builder *out);
/* Their handles must have been destroyed. */
void kafka_topics_free(kafka_topics *topics);

/* Finds one, or adds it with no partitions. */
TARN_CHECKED tarn_status kafka_topics_find(kafka_topics *topics, tarn_bytes name, kafka_topic **out,
                                           tarn_error *err);
/* Adds the topic's next partition. */
TARN_CHECKED tarn_status kafka_topics_grow(kafka_topics *topics, kafka_topic *topic, int64_t offset,
                                           tarn_error *err);

#endif
