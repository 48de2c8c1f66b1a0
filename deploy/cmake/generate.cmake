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

function(read_source path out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

function(to_c_string text out)
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  set(${out} "\"${bytes}\"" PARENT_SCOPE)
endfunction()

# schema/sql/profiles.sql becomes the C string pdb_profiles_sql, declared in "embedded.h".
file(GLOB_RECURSE EMBEDDED CONFIGURE_DEPENDS schema/*.sql query/*.js query/*.css query/*.html)
set(declarations "#pragma once\n")
set(definitions "#include \"embedded.h\"\n")
foreach(path ${EMBEDDED})
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER pdb_${name} symbol)
  read_source(${path} text)
  to_c_string("${text}" text)
  string(APPEND declarations "extern const char ${symbol}[];\n")
  string(APPEND definitions "const char ${symbol}[] = ${text};\n")
endforeach()
file(CONFIGURE OUTPUT ${GENERATED_DIR}/embedded.h CONTENT "${declarations}" @ONLY)
file(CONFIGURE OUTPUT ${GENERATED_DIR}/embedded.c CONTENT "${definitions}" @ONLY)

include(${CMAKE_CURRENT_LIST_DIR}/page.cmake)

add_library(pdb_generated STATIC ${GENERATED_DIR}/embedded.c ${GENERATED_SOURCES})
target_include_directories(pdb_generated SYSTEM PUBLIC ${GENERATED_DIR})
