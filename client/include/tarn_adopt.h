/* Part of tarn.h: making a table of files that are already there. */
#ifndef TARN_ADOPT_H
#define TARN_ADOPT_H

#include "tarn_base.h"

#endif
