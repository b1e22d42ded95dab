/* Part of tarn.h: deleting what no version needs, and checking what they do. */
#ifndef TARN_CLEANUP_H
#define TARN_CLEANUP_H

#include "tarn_base.h"

#endif
