/* The programs that a client has prepared. The table remembers the signatures of recent jobs, and
 * has the daemon prepare those that come again. Once the daemon has agreed, a job with such a
 * signature is neither checked nor encoded: it copies the operands of the job that was prepared,
 * and sends only their places. No job ever waits for the daemon to agree, or depends on that. */
#pragma once

#include "client/lib/connection/connection.h"
#include "client/lib/encoding/signature.h"
#include "client/lib/staging/extents.h"

/* A client owns one table, which any threads may share. */
struct programs;
struct program;

struct programs *programs_create(struct connection *connection, struct error *error);
/* Call programs_free() after connection_end(). NULL is allowed. */
void programs_free(struct programs *programs);

/* programs_find() gives the prepared program of that signature, which the caller holds until
 * program_start_run() or program_release(). Otherwise it gives NULL, and sets *recurs if the caller
 * should offer the job to programs_prepare(). */
struct program *programs_find(struct programs *programs, const struct signature *signature,
                              bool *recurs);
/* programs_prepare() prepares a job whose operands have their storage, if that is all in buffers
 * and in the extent `staged`. It does not wait for the answer. */
void programs_prepare(struct programs *programs, const struct signature *signature,
                      const vkm_step *steps, size_t count, const struct operands *operands,
                      const struct extent *staged);

/* program_staged_bytes() gives the size of the extent that a job of the program needs, or 0. */
uint64_t program_staged_bytes(const struct program *program);
/* program_copy_operands() fills a zeroed list with the operands of the job that has this signature
 * and extent. It is false for lack of memory. */
bool program_copy_operands(const struct program *program, const struct signature *signature,
                           const struct extent *staged, struct operands *operands);
/* program_start_run() sends a message from steps_begin_prepared_run(), with those operands. */
struct exchange *program_start_run(struct program *program, struct message *run,
                                   const struct operands *operands, struct error *error);
void program_release(struct program *program);
