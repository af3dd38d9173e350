// Which of a machine's GPUs can be used, and why the others cannot.
#pragma once

#include <cstddef>
#include <string_view>

namespace gbio::detail {

// Members throw DeviceError with the reason, as in "GPU 0 is held by another process".
class Gpus {
 public:
  virtual ~Gpus() = default;

  // At least 1.
  virtual int device_count() = 0;
  // Checks what is known without starting on the GPU: its age, and the code in this build.
  virtual void check_supported(int ordinal) = 0;
  // Starts CUDA on a supported GPU, and checks that kernels load and that so much memory is then
  // free. A GPU without the memory is left as it was.
  virtual void start(int ordinal, std::size_t least_free_bytes) = 0;
};

// Whether a build for `architectures`, as in "75-real 90", may have code for a GPU. Words that are
// no numbers, such as "native", rule out nothing.
bool may_have_code(std::string_view architectures, int compute_capability);

// These try each GPU in turn from `first` on, modulo their number, and return the ordinal of the
// first that passes. If none does, they throw DeviceError with the reason for each.
int first_supported_gpu(Gpus& gpus, int first = 0);
int start_usable_gpu(Gpus& gpus, int first = 0, std::size_t least_free_bytes = 0);

}  // namespace gbio::detail
