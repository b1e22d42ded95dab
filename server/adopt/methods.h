/* The methods that adopt files. */
#ifndef TARN_ADOPT_METHODS_H
#define TARN_ADOPT_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_adopt_methods[];

#endif
