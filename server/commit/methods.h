/* The methods that commit. */
#ifndef TARN_COMMIT_METHODS_H
#define TARN_COMMIT_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_commit_methods[];

#endif
