// Without the toolkit a call can be planned, but no context exists that could launch it.
#include "kernels/ragged/product.hpp"
#include "kernels/ragged/small.hpp"

namespace gbio::detail::ragged {

RaggedKernel vector_kernel(const Problem&, NumberType) { return {}; }
ProductKernels product_kernels(NumberType) { return {}; }
Kernel<SmallArgs> small_kernel(Kind, NumberType, int) { return {}; }
RaggedKernel solve_kernel(NumberType) { return {}; }
RaggedKernel transpose_kernel(int) { return {}; }
void launch_uniform(const UniformProduct&, const level3::ProductCall&, const level3::Staging&, int,
                    level3::Worker, Plan&) {}
void launch_addresses(const AddressArgs&, NumberType, Plan&) {}

}  // namespace gbio::detail::ragged
