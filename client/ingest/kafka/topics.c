#include "client/ingest/kafka/topics.h"

#include <stdlib.h>

tarn_status kafka_topics_find(kafka_topics *topics, tarn_bytes name, kafka_topic **out,
                              tarn_error *err)
{
    if ((*out = ingest_index_find(&topics->index, name)))
        return TARN_OK;

    kafka_topic *topic = TARN_ARENA_NEW(&topics->arena, kafka_topic, 1);
    name.data = tarn_arena_copy(&topics->arena, name.data, name.len);
    if (!topic || !name.data)
        return tarn_fail_no_memory(err);
    *topic = (kafka_topic){name, .next = topics->first};
    TARN_TRY(ingest_index_add(&topics->index, topic, err));
    *out = topics->first = topic;
    return TARN_OK;
}

tarn_status kafka_topics_grow(kafka_topics *topics, kafka_topic *topic, int64_t offset,
                              tarn_error *err)
{
    if (topics->partition_count == KAFKA_MAX_PARTITIONS)
        return tarn_fail(err, TARN_TOO_LARGE, "a job reads at most %d partitions",
                         KAFKA_MAX_PARTITIONS);
    TARN_TRY(tarn_array_reserve(&topic->partitions, topic->count, &topic->capacity,
                                sizeof *topic->partitions, err));
    topic->partitions[topic->count++] = (kafka_partition){.offset = offset};
    topics->partition_count++;
    return TARN_OK;
}

static void save_text(tarn_bytes text, tarn_builder *out)
{
    tarn_builder_varint(out, text.len);
    tarn_builder_append(out, text.data, text.len);
}

static tarn_bytes load_text(tarn_cursor *cursor)
{
    return tarn_cursor_take(cursor, tarn_cursor_varint(cursor));
}

void kafka_topics_save(const kafka_topics *topics, tarn_builder *out)
{
    save_text(tarn_bytes_of(topics->cluster_id ? topics->cluster_id : ""), out);
    for (const kafka_topic *topic = topics->first; topic; topic = topic->next) {
        save_text(topic->name, out);
        tarn_builder_varint(out, topic->count);
        for (size_t i = 0; i < topic->count; i++)
            tarn_builder_zigzag(out, topic->partitions[i].offset);
    }
}

tarn_status kafka_topics_load(kafka_topics *topics, tarn_bytes saved, tarn_error *err)
{
    tarn_cursor cursor = tarn_cursor_over(saved);

    if (saved.len == 0)
        return TARN_OK;
    tarn_bytes id = load_text(&cursor);
    if (!(topics->cluster_id = tarn_arena_copy(&topics->arena, id.data, id.len)))
        return tarn_fail_no_memory(err);
    while (cursor.left > 0) {
        kafka_topic *topic = NULL;
        TARN_TRY(kafka_topics_find(topics, load_text(&cursor), &topic, err));
        for (uint64_t left = tarn_cursor_varint(&cursor); left > 0 && !cursor.failed; left--)
            TARN_TRY(kafka_topics_grow(topics, topic, tarn_cursor_zigzag(&cursor), err));
    }
    return cursor.failed ? tarn_fail(err, TARN_CORRUPT, "the job's checkpoint is damaged")
                         : TARN_OK;
}

void kafka_topics_free(kafka_topics *topics)
{
    for (kafka_topic *topic = topics->first; topic; topic = topic->next) {
        for (size_t i = 0; i < topic->count; i++)
            ingest_stream_free(&topic->partitions[i].stream);
        free(topic->partitions);
    }
    ingest_index_free(&topics->index, NULL);
    tarn_arena_free(&topics->arena);
}
