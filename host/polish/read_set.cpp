#include "host/polish/read_set.hpp"

#include <cmath>

namespace gbio::detail::polish {
namespace {

// The reads that choose the preset have so many bases. No budget makes a batch smaller.
constexpr std::int64_t kPresetBases = 2 << 20;
// In repeats, a batch takes a GPU as long as its hardest read does, so they should be few.
constexpr std::int64_t kLargestBatchBases = 80 << 20;
// Illumina's reads have up to 301 bases.
constexpr std::int32_t kLongestShortRead = 320;
// Most HiFi reads are above this, and most nanopore reads below. Longer seeds suit the others too.
constexpr double kHifiQuality = 23;

struct ScanAbandoned {};

// The Phred score of its mean chance of an error.
double quality_of_read(const Sequence& read) {
  if (!read.has_qualities) return 0;
  std::string qualities(read.length, 0);
  read.qualities.read(0, qualities);
  std::array<std::int32_t, 256> counts{};
  for (const unsigned char quality : qualities) ++counts[quality];
  double errors = 0;
  for (int quality = '!'; quality <= '~'; ++quality) {
    errors += counts[quality] > 0 ? counts[quality] * std::pow(10, ('!' - quality) / 10.0) : 0;
  }
  return -10 * std::log10(errors / read.length);
}

}  // namespace

ReadSet::ReadSet(const Inputs& inputs, const Budget& budget, int threads, int processes)
    : batch_bases_(std::clamp(budget.for_scanning() / 16, kPresetBases, kLargestBatchBases)),
      store_(budget.for_text() / (budget.capped() ? 1 : processes)),
      scanner_([this, &inputs, budget, threads] { scan(inputs, budget, threads); }) {}

ReadSet::~ReadSet() { is_abandoned_ = true; }

void ReadSet::scan(const Inputs& inputs, const Budget& budget, int threads) {
  std::exception_ptr failure;
  try {
    ReadBatch batch;
    scan_source(inputs.reads, inputs.cram_reference(), budget, threads, store_, endings_,
                [&](const ScannedSequence& read) {
                  if (is_abandoned_) throw ScanAbandoned{};
                  scan_bytes_ = std::max(scan_bytes_, read.scan_bytes());
                  batch.reads.push_back(
                      {std::string{read.name}, read.keep(store_), read.has_blank_qualities});
                  batch.bases += read.text.length;
                  // The first is small, so that work starts early.
                  if (batch.bases >= (batch.first == 0 ? kPresetBases : batch_bases_))
                    publish(batch);
                });
    if (!batch.reads.empty()) publish(batch);
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock{mutex_};
  failure_ = failure;
  has_ended_ = true;
  changed_.notify_all();
}

void ReadSet::publish(ReadBatch& batch) {
  store_.flush();
  const std::lock_guard lock{mutex_};
  batches_.push_back(std::exchange(batch, {batch.first + std::ssize(batch.reads)}));
  changed_.notify_all();
}

const ReadBatch* ReadSet::batch(std::size_t index) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return has_ended_ || index < batches_.size(); });
  if (failure_) std::rethrow_exception(failure_);
  return index < batches_.size() ? &batches_[index] : nullptr;
}

// What most of the bases belong to decides.
std::optional<std::string> choose_preset(const ReadBatch& first) {
  std::int64_t in_short = 0, in_accurate = 0, in_blank = 0;
  for (const StoredRead& read : first.reads) {
    in_short += read.text.length <= kLongestShortRead ? read.text.length : 0;
    in_accurate += quality_of_read(read.text) >= kHifiQuality ? read.text.length : 0;
    in_blank += read.has_blank_qualities ? read.text.length : 0;
  }
  const std::int64_t half = first.bases / 2;
  if (in_short > half) return std::nullopt;
  // PacBio's subreads have a quality of 0 for every base.
  return in_accurate > half ? "map-hifi" : in_blank > half ? "map-pb" : "map-ont";
}

}  // namespace gbio::detail::polish
