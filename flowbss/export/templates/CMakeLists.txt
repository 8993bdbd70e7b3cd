# In ESP-IDF this folder is a component. Elsewhere, add_subdirectory() it and link `@name@`.
if(ESP_PLATFORM AND COMMAND idf_component_register)
  idf_component_register(SRCS @name@.c @runtime@ INCLUDE_DIRS .)
  target_compile_options(${COMPONENT_LIB} PRIVATE -O2 -fno-math-errno)
  return()
endif()

cmake_minimum_required(VERSION 3.13)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(@name@ C)
  if(NOT CMAKE_CROSSCOMPILING)
    add_executable(separate main.c)
    target_link_libraries(separate PRIVATE @name@)
  endif()
endif()

add_library(@name@ STATIC @name@.c @runtime@)
target_include_directories(@name@ PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(@name@ PRIVATE c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # On the sources, these come after a firmware's own flags, such as -Os.
  set_source_files_properties(@name@.c @runtime@ PROPERTIES COMPILE_OPTIONS "-O2;-fno-math-errno")
endif()

# Zephyr gives the flags for the CPU and its FPU only to targets that link this.
if(TARGET zephyr_interface)
  target_link_libraries(@name@ PRIVATE zephyr_interface)
  add_dependencies(@name@ zephyr_generated_headers)
endif()
