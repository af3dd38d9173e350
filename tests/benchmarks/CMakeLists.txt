find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME report COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report_test.py)
