/* The methods that decide what can be deleted. */
#ifndef TARN_CLEANUP_METHODS_H
#define TARN_CLEANUP_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_cleanup_methods[];

#endif
