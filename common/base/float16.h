/* IEEE 754 half precision. */
#ifndef TARN_BASE_FLOAT16_H
#define TARN_BASE_FLOAT16_H

#include <stdint.h>

double tarn_float16_load(uint16_t bits);
/* To the nearest, or to infinity. */
uint16_t tarn_float16_round(double value);

#endif
