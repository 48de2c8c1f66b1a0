# The rows of "page_files.inc", {name, text}: the web page's files, with its modules joined into one script and its
# style sheets into one. Served singly, they would cost a browser over forty requests, five round trips deep.

set(PAGE_DIR ${PROJECT_SOURCE_DIR}/daemon/web)

# Appends a module to `script`, after those that it imports. It becomes a function that returns its exports.
function(join_module name)
  string(FIND "${script}" "\nmodules[\"${name}\"] =" found)
  if(found GREATER -1)
    return()
  endif()
  read_source(${PAGE_DIR}/${name} text)
  cmake_path(GET name PARENT_PATH folder)
  while(text MATCHES "\nimport ({[^}]*}) from \"([^\"]+)\"")
    cmake_path(APPEND folder ${CMAKE_MATCH_2} OUTPUT_VARIABLE imported)
    cmake_path(NORMAL_PATH imported)
    string(REPLACE "${CMAKE_MATCH_0}" "\nconst ${CMAKE_MATCH_1} = modules[\"${imported}\"]" text "${text}")
    join_module(${imported})
  endwhile()
  set(exports "")
  while(text MATCHES "\nexport ((const|class|function|async function) ([A-Za-z0-9_]+)[ (])")
    string(APPEND exports "${CMAKE_MATCH_3}, ")
    string(REPLACE "${CMAKE_MATCH_0}" "\n${CMAKE_MATCH_1}" text "${text}")
  endwhile()
  if(text MATCHES "\n((import|export) [^\n]*)")
    message(FATAL_ERROR "daemon/web/${name}: this form cannot be joined: ${CMAKE_MATCH_1}")
  endif()
  set(script "${script}\nmodules[\"${name}\"] = (() => {\n${text}return { ${exports}};\n})();\n" PARENT_SCOPE)
endfunction()

function(join_files out)
  set(joined "")
  foreach(path ${ARGN})
    read_source(${PROJECT_SOURCE_DIR}/${path} text)
    string(APPEND joined "${text}\n")
  endforeach()
  set(${out} "${joined}" PARENT_SCOPE)
endfunction()

function(add_page_row name text)
  to_c_string("${text}" literal)
  set(rows "${rows}{\"${name}\", ${literal}},\n" PARENT_SCOPE)
endfunction()

block()
  set(rows "")
  foreach(name index.html icon.svg chevron.svg)
    read_source(${PAGE_DIR}/${name} text)
    add_page_row(${name} "${text}")
  endforeach()

  # What comes from query/ is shared with the files that `flame` and `weblist` write.
  join_files(styles query/render/flame.css query/listing/lines.css
             daemon/web/page.css daemon/web/parts/parts.css daemon/web/views/views.css)
  add_page_row(joined.css "${styles}")
  join_files(script query/render/flame_model.js query/render/flame_viewer.js)
  string(APPEND script "const modules = {};\n")
  join_module(main.js)
  add_page_row(joined.js "${script}")

  file(CONFIGURE OUTPUT ${GENERATED_DIR}/page_files.inc CONTENT "${rows}" @ONLY)
endblock()
