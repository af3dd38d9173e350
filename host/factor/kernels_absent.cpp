// For builds without the CUDA toolkit, which have no GPU to plan for.
#include "kernels/factor/launch.hpp"
#include "kernels/factor/ragged_job.hpp"
#include "kernels/factor/small_shapes.hpp"

namespace gbio::detail::factor {

Kernel<TeamArgs> lu_kernel(NumberType, Place) { return {}; }
Kernel<TeamArgs> cholesky_kernel(NumberType) { return {}; }
Kernel<TeamArgs> qr_kernel(NumberType, Place) { return {}; }
Kernel<TeamArgs> eigen_kernel(NumberType, Place) { return {}; }
Kernel<TeamArgs> small_lu_kernel(NumberType, int) { return {}; }
Kernel<TeamArgs> small_cholesky_kernel(NumberType, int) { return {}; }
Kernel<TeamArgs> small_qr_kernel(NumberType, int) { return {}; }
Kernel<TeamArgs> small_eigen_kernel(NumberType, int) { return {}; }
Kernel<ChoreArgs> chore_kernel(NumberType) { return {}; }
Kernel<Job> swap_kernel(NumberType) { return {}; }
Kernel<RaggedArgs> ragged_kernel(Method, NumberType) { return {}; }
Kernel<SurveyArgs> survey_kernel(NumberType) { return {}; }

}  // namespace gbio::detail::factor
