/// @file
/// Sequences that several calls from host memory need, and that go to the GPU only once.
#pragma once

#include "gbio/span.hpp"

namespace gbio {

/// A text in host memory, and a complete copy of it in the memory of the call's GPU.
///
/// A call reads the copy for the sequences that lie in the text, and packs and uploads the others
/// as usual. Its results are the same either way. A CPU context ignores the copy.
struct UploadedText {
  Span<const char> host;
  const char* device = nullptr;
};

}  // namespace gbio
