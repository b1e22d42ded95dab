#ifndef TARN_ACCESS_METHODS_H
#define TARN_ACCESS_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_access_methods[];

#endif
