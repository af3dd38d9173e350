// For builds without the CUDA toolkit, which have no GPU to plan for.
#include "kernels/factor/launch.hpp"
#include "kernels/factor/ragged_job.hpp"
#include "kernels/factor/small_shapes.hpp"

namespace gbio::detail::factor {

Kernel<TeamArgs> general_kernel(Method, NumberType, Place) { return {}; }
Kernel<TeamArgs> panel_kernel(Method, NumberType) { return {}; }
Kernel<TeamArgs> small_kernel(Method, NumberType, int) { return {}; }
Kernel<Job> direct_kernel(Method, NumberType, int) { return {}; }
Kernel<ChoreArgs> chore_kernel(NumberType) { return {}; }
Kernel<Job> swap_kernel(NumberType) { return {}; }
Kernel<RaggedArgs> ragged_kernel(Method, NumberType) { return {}; }
Kernel<SurveyArgs> survey_kernel(NumberType) { return {}; }

}  // namespace gbio::detail::factor
