/* Named consumers. A commit that moves one's cursor does so in server/commit/cursors.c. */
#ifndef TARN_CONSUMERS_METHODS_H
#define TARN_CONSUMERS_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_consumers_methods[];

#endif
