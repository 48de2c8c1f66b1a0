# The library pdb_generated: C code for schema/*.proto, and the files that are built into the program.

set(GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED_DIR})
find_program(PROTOC_C protoc-c REQUIRED)

# schema/pprof.proto becomes "schema/pprof.pb-c.h".
file(GLOB PROTOS CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} schema/*.proto)
foreach(proto ${PROTOS})
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${GENERATED_DIR}/${proto})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
                     COMMAND ${PROTOC_C} --c_out=${GENERATED_DIR} ${proto}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     DEPENDS ${proto})
  list(APPEND GENERATED_SOURCES ${stem}.c)
endforeach()

# schema/sql/profiles.sql becomes the C string pdb_profiles_sql, declared in "embedded.h".
file(GLOB_RECURSE EMBEDDED CONFIGURE_DEPENDS schema/*.sql query/*.js query/*.css query/*.html)
set(declarations "#pragma once\n")
set(definitions "#include \"embedded.h\"\n")
foreach(path ${EMBEDDED})
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER pdb_${name} symbol)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND declarations "extern const char ${symbol}[];\n")
  string(APPEND definitions "const char ${symbol}[] = \"${bytes}\";\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${EMBEDDED})
file(CONFIGURE OUTPUT ${GENERATED_DIR}/embedded.h CONTENT "${declarations}" @ONLY)
file(CONFIGURE OUTPUT ${GENERATED_DIR}/embedded.c CONTENT "${definitions}" @ONLY)

add_library(pdb_generated STATIC ${GENERATED_DIR}/embedded.c ${GENERATED_SOURCES})
target_include_directories(pdb_generated SYSTEM PUBLIC ${GENERATED_DIR})
