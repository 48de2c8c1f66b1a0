/* cmocka, and the assertions and set-up that unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"

/** Fails with the error's message unless the call succeeds. */
#define assert_ok(call) pdb_test_check_error((call), PDB_OK, "", __FILE__, __LINE__)
/** Fails unless the call gives an error with this code whose message holds `part`. */
#define assert_fails(call, code, part) pdb_test_check_error((call), (code), (part), __FILE__, __LINE__)
#define assert_str(str, text) pdb_test_check_str((str), (text), __FILE__, __LINE__)

/** A test whose *state is a fresh arena. */
#define arena_test(function) cmocka_unit_test_setup_teardown(function, pdb_test_new_arena, pdb_test_free_arena)

void pdb_test_check_error(struct pdb_error *err, enum pdb_code code, const char *part, const char *file, int line);
void pdb_test_check_str(struct pdb_str str, const char *text, const char *file, int line);
int pdb_test_new_arena(void **state);
int pdb_test_free_arena(void **state);
