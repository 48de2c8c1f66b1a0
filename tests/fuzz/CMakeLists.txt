file(GLOB TARGET_SOURCES CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets STATIC ${TARGET_SOURCES})
target_link_libraries(fuzz_targets PUBLIC pdb)
# Uploads go to a check of their profiles, in place of a database.
target_link_options(fuzz_targets PUBLIC -Wl,--wrap=pdb_writer_put_all)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz_targets)

add_library(fuzzer_hooks OBJECT fuzzer.c)
target_link_libraries(fuzzer_hooks PUBLIC fuzz_targets)

if(PROFDB_SANITIZE MATCHES fuzzer)
  # clang 14 lacks gcc's macro, by which arenas know to show overruns. And it reports NULL + 0, which is how an empty
  # vector is walked; gcc's check of pointers, which the replay has, allows that.
  target_compile_options(pdb PUBLIC -D__SANITIZE_ADDRESS__ -fno-sanitize=pointer-overflow -Wno-unknown-warning-option)
  target_compile_options(pdb_generated PRIVATE -Wno-unknown-warning-option)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_hooks)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
