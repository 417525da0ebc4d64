/* From a job's reply to the caller's memory. */
#ifndef LIB_DELIVERY_H
#define LIB_DELIVERY_H

#include "client/lib/job.h"

/* Once the job's call has been answered: checks the whole reply, gives the outputs' bindings their
 * true shapes, and then writes the outputs and keeps the stats. */
bool deliver(vkm_job *job, struct error *error);

#endif
