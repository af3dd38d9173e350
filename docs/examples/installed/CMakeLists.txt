# A project that uses an installed gbio.
cmake_minimum_required(VERSION 3.16)
project(example LANGUAGES CXX)

find_package(gbio 0.1 REQUIRED COMPONENTS polish)

add_executable(polisher ../polisher.cpp)
target_link_libraries(polisher PRIVATE gbio::polish)
