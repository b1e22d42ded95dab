/* Lets a blind write land though a constraint was added while it ran, if its rows satisfy that. */
#ifndef TARN_TABLE_TRANSACTION_RECHECK_H
#define TARN_TABLE_TRANSACTION_RECHECK_H

#include "client/table/transaction/change.h"

/*
 * Reads the change's files against any constraint that is newer than its checked_version, and then
 * raises that. TARN_CONFLICT shows a row that breaks one. It leaves alone a change that a second
 * look cannot save: an update, or one with parts or a required revision.
 */
TARN_CHECKED tarn_status tarn_recheck(tarn_client *client, tarn_change *change, tarn_error *err);

#endif
