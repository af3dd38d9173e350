#include "host/matmul/variants.hpp"

#include "host/matmul/cost.hpp"
#include "host/matmul/operands.hpp"

namespace gbio::detail::level3 {
namespace {

// A shorter sum is not worth a second launch.
constexpr int kLeastSplitDepth = 128;

// cuBLAS reads the one input twice, and its small tiles are slower on such sums than estimated.
double margin_for_long_gram(const ProductCall& call) {
  if (call.type == NumberType::f64) return call.product.n < 64 ? 0.65 : 1;
  return call.product.n <= 32 ? 0.8 : 1;
}

bool is_long_gram(const Product& p) { return has_one_input(p) && p.k >= 1024 * p.n; }

// The factor by which the estimate of a kernel of gbio must beat that of cuBLAS. Each is about the
// least with which, on random shapes of its kind, that kernel hardly ever turns out 15% slower.
double margin_for(const ProductCall& call) {
  const Product& p = call.product;
  if (is_long_gram(p)) return margin_for_long_gram(call);
  const bool is_padded = p.c.ld > p.n;
  // cuBLAS leaves too much of its tiles empty to be far ahead.
  if (std::max({p.m, p.n, p.k}) <= 48 && !is_padded) return 1;
  if (size_of(call.type) == 2) {
    // It has tiles of many shapes for aligned lines, and fast large ones for partly aligned inputs.
    const int inputs = std::min(alignment_of(p.a, 2), alignment_of(p.b, 2));
    const bool is_aligned = std::min(inputs, alignment_of(p.c, 2)) == kChunkBytes;
    const bool is_partly_aligned = inputs > 2 && inputs < kChunkBytes;
    if (is_aligned && std::max(p.m, p.n) >= 96) return 1.75;
    if (is_partly_aligned && std::min({p.m, p.n, p.k}) >= 96) return 1.75;
  }
  // Its choice for a vector is erratic, and so is the cost of writing padded rows.
  if (std::min(p.m, p.n) == 1 || (is_padded && p.k <= 8)) return 1.5;
  return call.type == NumberType::f64 || call.type == NumberType::c64 ? 1.35 : 1.2;
}

bool is_own(const ProductKernel& kernel) { return kernel.method != Method::cublas; }

}  // namespace

ProductRequest Variants::inner_request(const ProductKernel& kernel, int pieces) const {
  if (pieces == 0) return request_;
  ProductRequest inner = request_;
  Product& p = inner.call.product;
  const std::int64_t k = p.k;
  if (pieces > 1) p.k = std::min(k, round_up(divide_up(k, pieces), kPieceStep));
  p.piece_count = static_cast<std::uint16_t>(divide_up(k, p.k));
  p.pieces = {.shortfall = p.k * p.piece_count - k,
              .c_stride = round_up(p.batch_count * p.m * p.n, kChunkBytes)};
  p.c = {nullptr, p.n, p.batch_count == 1 ? 0 : p.m * p.n};
  p.keeps_wide = size_of(inner.call.type) == 2;
  p.is_hermitian = false;
  // In scratch memory, the other triangle may be written. In a single task that costs less than
  // leaving it out.
  if (!is_own(kernel) || p.m <= side_of(Worker::warp_16x16)) p.part = Part::all;
  inner.call.alpha = Scalar<double>{1};
  inner.call.beta = {};
  return inner;
}

const char* Variants::obstacle(const ProductKernel& kernel, int pieces) const {
  if (pieces == 0) return obstacle_to(kernel, request_);
  const ProductCall& call = request_.call;
  if (pieces < 0 || pieces > kernel.most_pieces) return "it cannot cut a sum into that many pieces";
  if (has_no_terms(call.product)) return "there is nothing to multiply";
  if (request_.options.reproducible) return "pieces are not reproducible";
  if (results_of(call.product) * pieces * sum_bytes_of(call.type) > kMostScratchBytes) {
    return "the pieces would take too much scratch memory";
  }
  return obstacle_to(kernel, inner_request(kernel, pieces));
}

std::vector<int> Variants::piece_counts() const {
  const Product& p = request_.call.product;
  std::vector<int> counts{0};
  if (p.k < kLeastSplitDepth || p.batch_count == 0) return counts;
  // For small tiles and for large ones, as many pieces as give each multiprocessor so many units.
  const auto add = [&](int rows, int cols, std::initializer_list<int> shares) {
    const double tiles = static_cast<double>(divide_up(p.m, rows)) *
                         static_cast<double>(divide_up(p.n, cols)) *
                         static_cast<double>(p.batch_count);
    for (const int share : shares) {
      const std::int64_t most = p.k / kPieceStep;
      const auto count = static_cast<int>(
          std::min(share * request_.device.multiprocessors / tiles, static_cast<double>(most)));
      if (count > 1 && std::ranges::find(counts, count) == counts.end()) counts.push_back(count);
    }
  };
  add(64, 64, {1, 2, 4, 6, 8, 12, 16, 24, 48});
  add(128, 128, {1, 2, 4});
  add(128, 256, {1});
  return counts;
}

double Variants::cycles(const ProductPolicy& policy) const {
  const ProductKernel& kernel = kernel_of(policy.method);
  const ProductRequest inner = inner_request(kernel, policy.pieces);
  const double own = kernel.cycles(inner, policy.block);
  if (policy.pieces == 0) return own;
  return own + CostModel{request_.device, request_.weights}.merge(request_.call,
                                                                  inner.call.product.piece_count);
}

Variants::Estimate Variants::estimate(const ProductKernel& kernel, int pieces) const {
  if (obstacle(kernel, pieces) != nullptr || !kernel.suits(request_)) return {};
  Estimate best;
  const auto consider = [&](BlockSize size) {
    const ProductPolicy policy{kernel.method, size, pieces};
    if (const double time = cycles(policy); time < best.cycles) best = {policy, time};
  };
  if (!kernel.takes_block_size) consider({});
  for (const BlockSize size : kBlockSizes) {
    if (kernel.takes_block_size && size.fits(request_.device)) consider(size);
  }
  return best;
}

template <class Admits>
Variants::Estimate Variants::fastest(const std::vector<int>& pieces, const Admits& admits) const {
  Estimate best;
  for (const ProductKernel& kernel : product_kernels()) {
    if (!admits(kernel)) continue;
    // Any kernel that serves does nothing equally fast.
    if (request_.call.product.batch_count == 0 && obstacle(kernel, 0) == nullptr) {
      return {{kernel.method, kernel.takes_block_size ? kBlockSizes[0] : BlockSize{}}, 0};
    }
    for (const int count : pieces) {
      if (const Estimate next = estimate(kernel, count); next.cycles < best.cycles) best = next;
    }
  }
  return best;
}

Variants::Estimate Variants::fastest_single_launch() const {
  return fastest({0}, [](const ProductKernel& kernel) {
    return is_own(kernel) && kernel.method != Method::gemv;
  });
}

Variants::Estimate Variants::fastest_own() const { return fastest(piece_counts(), is_own); }

bool Variants::is_left_to_cublas() const {
  const Product& p = request_.call.product;
  // Where the estimates are another GPU's, they are trusted for small matrices alone.
  const std::int64_t large = has_weights_for(request_.device) ? 256 : 32;
  const bool fills_device =
      p.batch_count == 1 || results_of(p) >= 4096.0 * request_.device.multiprocessors;
  return std::min({p.m, p.n, p.k}) >= large && fills_device &&
         obstacle(kernel_of(Method::cublas), 0) == nullptr;
}

Variants::Estimate Variants::preferred() const {
  const ProductKernel& cublas = kernel_of(Method::cublas);
  const Estimate direct = estimate(cublas, 0);
  if (is_left_to_cublas()) return direct;
  const Estimate own = fastest_own();
  if (!std::isfinite(direct.cycles)) {
    const Estimate through_scratch = estimate(cublas, 1);
    const Product& p = request_.call.product;
    const double margin = is_long_gram(p) ? margin_for_long_gram(request_.call) : 1;
    return through_scratch.cycles < margin * own.cycles ? through_scratch : own;
  }
  const double launch = request_.weights.first_launch;
  return direct.cycles + launch < margin_for(request_.call) * (own.cycles + launch) ? direct : own;
}

std::vector<ProductPolicy> Variants::worth_trying() const {
  std::vector<ProductPolicy> all{preferred().policy};
  const auto add = [&](const ProductPolicy& policy) {
    if (!why_unusable(policy) && std::ranges::find(all, policy) == all.end()) all.push_back(policy);
  };
  const ProductPolicy own = fastest_own().policy;
  add(own);
  const Product& p = request_.call.product;
  const bool is_large = std::min({p.m, p.n, p.k}) > 256 && p.batch_count > 0;
  const std::vector<int> counts = piece_counts();
  for (const ProductKernel& kernel : product_kernels()) {
    if (!kernel.suits(request_)) continue;
    if (!kernel.takes_block_size) {
      if (obstacle(kernel, 0) == nullptr)
        add({kernel.method});
      else if (!is_own(kernel) && obstacle(kernel, 1) == nullptr)
        add({kernel.method, {}, 1});
    } else if (!is_large) {
      for (const BlockSize size : kBlockSizes) add({kernel.method, size, own.pieces});
    }
    if (p.batch_count == 0) continue;
    for (const int count : counts) {
      if (const Estimate next = estimate(kernel, count); std::isfinite(next.cycles))
        add(next.policy);
    }
  }
  // Without its pieces, a sum that needs many takes too long to try.
  if (own.pieces > 8) {
    std::erase_if(all, [](const ProductPolicy& policy) {
      return policy.pieces == 0 && policy.method != Method::cublas;
    });
  }
  return all;
}

std::optional<std::string> Variants::why_unusable(const ProductPolicy& policy) const {
  const ProductKernel& kernel = kernel_of(policy.method);
  const bool runs_elsewhere =
      (kernel.needs_terms || policy.pieces > 0) && has_no_terms(request_.call.product);
  if (const char* reason = runs_elsewhere ? nullptr : obstacle(kernel, policy.pieces)) {
    return concat("kernel ", static_cast<int>(policy.method), " (", kernel.name,
                  ") cannot serve: ", reason);
  }
  return kernel.takes_block_size ? policy.block.why_unusable(request_.device) : std::nullopt;
}

bool Variants::try_plan(const ProductPolicy& policy, Plan& plan) const {
  const ProductKernel& kernel = kernel_of(policy.method);
  if (policy.pieces == 0) return kernel.plan(request_, policy.block, plan);
  if (!is_own(kernel) && plan.target() == Plan::Target::graph) return false;
  const Plan::ScratchScope scope{plan};
  ProductRequest inner = inner_request(kernel, policy.pieces);
  Product& p = inner.call.product;
  p.c.first = plan.scratch<char>(p.pieces.c_stride * p.piece_count * sum_bytes_of(inner.call.type));
  if (!kernel.plan(inner, policy.block, plan)) return false;
  launch_merge(request_.call, p, plan);
  return true;
}

void Variants::plan(const ProductPolicy& policy, Plan& plan) const {
  const bool needs_terms = kernel_of(policy.method).needs_terms || policy.pieces > 0;
  if (!(needs_terms && has_no_terms(request_.call.product)) && try_plan(policy, plan)) return;
  if (try_plan(fastest_own().policy, plan)) return;
  const auto is_always_there = [](const ProductKernel& kernel) { return !kernel.needs_terms; };
  try_plan(fastest(policy.pieces > 0 || policy.method == Method::cublas ? piece_counts()
                                                                        : std::vector{0},
                   is_always_there)
               .policy,
           plan);
}

}  // namespace gbio::detail::level3
