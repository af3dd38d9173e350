// Without the toolkit a call can be planned, but no context exists that could launch it.
#include "kernels/ragged/equal_vectors.hpp"
#include "kernels/ragged/gathered.hpp"
#include "kernels/ragged/product.hpp"
#include "kernels/ragged/small.hpp"

namespace gbio::detail::ragged {

RaggedKernel vector_kernel(const Problem&, NumberType) { return {}; }
Kernel<EqualVectorArgs> equal_vector_kernel(const Problem&, NumberType) { return {}; }
ProductKernels product_kernels(NumberType) { return {}; }
Kernel<SmallArgs> small_kernel(Kind, NumberType, int) { return {}; }
RaggedKernel solve_kernel(NumberType) { return {}; }
RaggedKernel transpose_kernel(int) { return {}; }
void launch_on_threads(const UniformProduct&, const level3::ProductCall&, const Gathering&, Plan&) {
}
void launch_on_tensor_cores(const UniformProduct&, const level3::ProductCall&, const Gathering&,
                            Plan&) {}
void launch_transpose(const UniformProduct&, int, const Gathering&, Plan&) {}
void launch_addresses(const AddressArgs&, Plan&) {}

}  // namespace gbio::detail::ragged
