#include "host/choice/polish_cost.hpp"

#include <cmath>
#include <filesystem>
#include <vector>

#include "host/io/paths.hpp"
#include "host/polish/forms.hpp"

namespace gbio::detail {
namespace {

// What CUDA takes on the host, and enough for parts of a useful size.
constexpr std::int64_t kHostBytesForCuda = std::int64_t{400} << 20;

// A pipe may hold any amount.
double bytes_in(const std::string& path) {
  constexpr double kUnknown = 1e12;
  std::error_code error;
  const auto bytes = std::filesystem::file_size(path, error);
  if (!error) return static_cast<double>(bytes);
  return path == "-" || std::filesystem::is_fifo(path, error) ? kUnknown : 0;
}

// That of two reads, from the starts of a few overlaps. A draft has fewer errors than a read.
double agreement_in(const polish::Job& job) {
  constexpr int kSamples = 16;
  constexpr std::int32_t kBases = 512;
  double sum = 0;
  int samples = 0;
  const std::size_t stride = job.overlaps.size() / (8 * kSamples) + 1;
  std::string read, target;
  for (std::size_t at = 0; at < job.overlaps.size() && samples < kSamples; at += stride) {
    const polish::Overlap& overlap = job.overlaps[at];
    if (overlap.reverse || job.windows_of(overlap).within(job.share).size() == 0) continue;
    const auto fetch = [&](const polish::Sequence& from, std::int32_t begin, std::string& to) {
      to.resize(std::clamp(from.length - begin, 0, std::min(overlap.target_span(), kBases)));
      from.read_bases(begin, to);
    };
    fetch(job.reads[overlap.read], overlap.read_begin, read);
    fetch(job.targets[overlap.target].sequence, overlap.target_begin, target);
    sum += agreement_of(read, target);
    ++samples;
  }
  return samples > 0 ? std::pow(sum / samples, 1.5) : kNoisyAgreement;
}

JobCost cost_by_method(JobCost cost, std::optional<PolishMethod> method) {
  if (method != PolishMethod::accurate) return cost;
  return {1.5 * cost.cpu_seconds, 1.5 * cost.cpu_longest, 1.6 * cost.gpu_seconds,
          1.6 * cost.gpu_longest};
}

// Compressed text, BAM and CRAM are taken to have `packed` bases in a byte, and other files
// `plain`.
template <class Item>
double bases_in(const polish::Source<Item>& source, double plain, double packed) {
  double bases = 0;
  for (const Item& item : source.data) bases += static_cast<double>(item.bases.size());
  for (const std::string& path : source.paths) {
    const std::string suffix = io::format_suffix(path);
    const bool is_packed =
        suffix != std::filesystem::path{path}.extension() || suffix == ".bam" || suffix == ".cram";
    bases += bytes_in(path) * (is_packed ? packed : plain);
  }
  return bases;
}

}  // namespace

JobCost guess_polish_cost(const polish::Inputs& inputs, const PolishOptions& options) {
  constexpr int kUsualDepth = 30;
  constexpr double kMiddleAgreement = 0.6;
  constexpr double kUsualAgreement = 0.35;
  constexpr double kBasesMappedPerCoreSecond = 2e7;
  if (options.memory_budget > 0 && options.memory_budget < 2 * kHostBytesForCuda) return {};
  const double reads = bases_in(inputs.reads, 0.5, 1) + bases_in(inputs.alignments, 0.4, 1);
  const double bases = std::min(reads, bases_in(inputs.draft, 1, 3) * kUsualDepth) * options.rounds;
  const double window_bases = static_cast<double>(options.window_length) * kUsualDepth;
  const bool maps = inputs.form == polish::Form::reads;
  // With overlaps, the loaded job corrects the guess, which then should not start CUDA in vain.
  const double agreement =
      inputs.form == polish::Form::overlaps ? kMiddleAgreement : kUsualAgreement;
  JobCost cost = polished_window_cost(kUsualDepth, window_bases, options.scores, maps, agreement);
  cost = cost_by_method(cost, polish::method_of(inputs.form, options));
  cost.cpu_seconds *= bases / window_bases;
  cost.gpu_seconds *= bases / window_bases;
  cost.cpu_seconds += maps ? bases / kBasesMappedPerCoreSecond : 0;
  return cost;
}

JobCost polish_cost(const polish::Job& job, const JobCost& guess) {
  if (job.overlaps.empty()) return guess;
  const polish::WindowRange share = job.share;
  // For each window, how many more layers it has than the one before.
  std::vector<std::int32_t> rises(share.size() + 1);
  double layers = 0;
  double bases = 0;
  for (const polish::Overlap& overlap : job.overlaps) {
    const polish::WindowRange all = job.windows_of(overlap);
    const polish::WindowRange own = all.within(share);
    if (own.size() == 0) continue;
    ++rises[own.begin - share.begin];
    --rises[own.end - share.begin];
    layers += static_cast<double>(all.size());
    bases += overlap.target_span();
  }
  JobCost cost;
  if (layers == 0) return cost;
  const double agreement = agreement_in(job);
  std::int32_t depth = 0;
  for (const std::int32_t rise : rises) {
    depth += rise;
    cost += polished_window_cost(depth, depth * bases / layers, job.options.scores,
                                 !job.has_alignments || job.is_accurate(), agreement);
  }
  return cost_by_method(cost, job.options.method);
}

bool has_room_for_cuda(const polish::Job& job) { return job.budget.left() >= kHostBytesForCuda; }

}  // namespace gbio::detail
