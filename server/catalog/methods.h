/* The methods that read and name tables. */
#ifndef TARN_CATALOG_METHODS_H
#define TARN_CATALOG_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_catalog_methods[];

#endif
