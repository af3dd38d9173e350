// Filling a job with a draft, and with reads and their overlaps.
//
// These stop short once the budget is overdrawn, and leave the refusal to `require_working_memory`.
#pragma once

#include "host/polish/builder.hpp"
#include "host/polish/inputs.hpp"

namespace gbio::detail::polish {

void load_draft(Job& job, JobBuilder& builder, const Source<PolishSequence>& draft,
                const std::string& reference, int threads, io::InputWarnings& endings);

// For a builder whose overlaps are numbered. `read_length` is that of the whole read.
void add_numbered_overlap(JobBuilder& builder, const PolishOverlap& overlap,
                          std::int32_t read_length, std::uint8_t traits, std::int64_t index);

// All of racon's three inputs.
void load_overlaps_form(Job& job, const Inputs& inputs, Share share, int threads);

}  // namespace gbio::detail::polish
