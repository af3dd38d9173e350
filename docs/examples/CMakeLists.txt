cmake_minimum_required(VERSION 3.16)
project(first LANGUAGES CXX)

find_package(gbio 0.2 REQUIRED)

add_executable(first first.cpp)
target_link_libraries(first PRIVATE gbio::gbio)
