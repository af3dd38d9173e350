// What the paths of a command stand for, and whether its outputs would destroy anything.
#pragma once

#include <string>
#include <vector>

namespace gbio::io {

// The suffix before any of compression, in lower case: ".fa" for "x.FA.gz".
std::string format_suffix(const std::string& path);

// Puts in the place of each folder its files of sequences, known by suffix, in the order of their
// names. Folders within it are not searched, which adds to `warnings`.
// Throws FileError for a folder without such files.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths,
                                        std::vector<std::string>& warnings);

// Throws FileError if standard input, or another pipe, is among the inputs twice.
void check_pipes(const std::vector<std::string>& inputs);

// Throws FileError if an output is an input or another output, under whatever name. "-" is the file
// behind a standard stream, and an empty path is none.
void check_outputs(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

// Whether both are the same regular file, under whatever name.
bool is_same_file(const std::string& a, const std::string& b);

bool is_standard_output(const std::string& path);

// The end of the symbolic links that start at `path`, even if there is no file yet.
std::string link_target(const std::string& path);

}  // namespace gbio::io
