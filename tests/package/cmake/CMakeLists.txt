# A user's project, with a program for each imported target.
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(Binned ${WANTED} REQUIRED)
find_package(Binned REQUIRED) # as a subproject would

foreach(target objects objects_static)
  add_executable(${target} ../../../docs/examples/first.c)
  target_link_libraries(${target} Binned::${target})
endforeach()

foreach(target binned binned_static)
  add_executable(${target} ../../../docs/examples/arenas.c)
  target_link_libraries(${target} Binned::${target})
endforeach()

file(WRITE ${CMAKE_BINARY_DIR}/idle.c "int main(void) { return 0; }\n")
add_executable(malloc ${CMAKE_BINARY_DIR}/idle.c)
target_link_libraries(malloc Binned::malloc)
target_link_options(malloc PRIVATE LINKER:--as-needed)
