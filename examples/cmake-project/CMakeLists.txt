cmake_minimum_required(VERSION 3.16)
project(scale_demo C)

# `scons install prefix=DIR` writes this package. Give CMake that folder as CMAKE_PREFIX_PATH.
find_package(my_ops 1.0 REQUIRED COMPONENTS scale)

add_executable(demo main.c)
target_link_libraries(demo PRIVATE my_ops::scale)
