// Telling what a file is, so that one in the wrong place is named.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gbio::io {

enum class TextKind { unknown, fasta_or_fastq, gfa, paf, mhap, sam };

// By the first line that is not blank or a comment.
TextKind kind_of_line(std::string_view line);

// As in "this is PAF", or "found 'the line'" for an unknown kind.
std::string describe_line(std::string_view line);

// By the first bytes of a file that gbio reads nowhere: what it is, and what to do about it.
std::optional<std::string_view> foreign_kind(std::string_view start);

}  // namespace gbio::io
