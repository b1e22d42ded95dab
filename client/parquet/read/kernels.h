/* The loops that move values of any width into place. The common widths have their own copies. */
#ifndef TARN_PARQUET_READ_KERNELS_H
#define TARN_PARQUET_READ_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies dictionary[ids[i]] to out[i]. False if an id is not below dictionary_count. */
bool tarn_kernel_gather(const void *dictionary, size_t dictionary_count, size_t width,
                        const uint32_t *ids, size_t count, void *out);

/* Undoes BYTE_STREAM_SPLIT: byte k of value i is streams[k * stride + i]. */
void tarn_kernel_join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                              void *out);

/*
 * Moves the first `present` values to the rows of `count` that are valid, and zeroes the others.
 * `valid` holds `present` ones.
 */
void tarn_kernel_spread(void *values, size_t width, const uint8_t *valid, size_t count,
                        size_t present);

#endif
