/* HTTP calls on the daemon's loop: any number at once, none of which waits for another. For the loop's thread only. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/outbound/http_client.h"

struct pdb_http_caller;

/** Lives in the daemon's arena. Once this has succeeded, the loop cannot end before pdb_http_caller_close. */
struct pdb_error *pdb_http_caller_new(struct pdb_daemon *daemon, struct pdb_http_caller **out);
/** Every call must have ended or been cancelled. Accepts NULL. */
void pdb_http_caller_close(struct pdb_http_caller *caller);

/** Unless this fails or the call is cancelled, its `done` is called later. Keep the call and the arena until then. */
struct pdb_error *pdb_http_caller_start(struct pdb_http_caller *caller, struct pdb_arena *arena,
                                        struct pdb_http_call *call);
void pdb_http_caller_cancel(struct pdb_http_caller *caller, struct pdb_http_call *call);
