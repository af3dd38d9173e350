#include "host/polish/part_text.hpp"

#include <algorithm>

#include "gbio/poa_routine.hpp"
#include "host/io/bases.hpp"
#include "host/io/error.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::polish {
namespace {

// The qualities that stand for racon's weights of a draft and of a read that have none.
constexpr char kBareDraft = '!';
constexpr char kBareRead = '"';

double mean_quality(std::string_view qualities) {
  std::int64_t sum = 0;
  // Sums of 16 bits vectorise four times as wide.
  for (std::size_t begin = 0; begin < qualities.size(); begin += 256) {
    std::uint16_t partial = 0;
    for (const unsigned char quality : qualities.substr(begin, 256)) partial += quality;
    sum += partial;
  }
  return static_cast<double>(sum - '!' * std::ssize(qualities)) / std::ssize(qualities);
}

}  // namespace

void PartText::load(Part part) {
  const Timed timed{work.seconds.fetch};
  part_ = std::move(part);
  std::ranges::sort(part_.overlaps, {},
                    [](const Listed& listed) { return listed.overlap->position; });
  lay_out();
  fetch();
  if (on_gpu()) upload();
}

void PartText::lay_out() {
  const std::int64_t window_length = job_.options.window_length;
  stretches_.clear();
  auto target = job_.targets.begin() + job_.target_of(part_.windows.begin);
  for (; target != job_.targets.end() && target->first_window < part_.windows.end; ++target) {
    const std::int64_t first = target->first_window;
    const WindowRange windows = part_.windows.within({first, first + target->windows});
    stretches_.push_back(
        {target - job_.targets.begin(), windows,
         std::max<std::int64_t>((windows.begin - first) * window_length - job_.reach(), 0),
         std::min<std::int64_t>((windows.end - first) * window_length + job_.reach(),
                                target->sequence.length)});
  }

  placed_.clear();
  text_size_ = 0;
  for (const Listed& listed : part_.overlaps) {
    const Overlap& overlap = *listed.overlap;
    placed_.push_back({&overlap, text_size_, listed.evidence.get()});
    text_size_ += overlap.read_span();
    Stretch& stretch = stretches_[overlap.target - stretches_.front().target];
    stretch.begin = std::min<std::int64_t>(stretch.begin, overlap.target_begin);
    stretch.end = std::max<std::int64_t>(stretch.end, overlap.target_end);
  }
  const std::int64_t read_bases = text_size_;
  for (Stretch& stretch : stretches_) {
    stretch.text = text_size_;
    text_size_ += stretch.end - stretch.begin;
  }
  room_for_targets_ = on_gpu() && job_.is_accurate() ? 2 * (text_size_ - read_bases) : 0;
}

void PartText::fetch() {
  bases_.resize(text_size_ + room_for_targets_);
  qualities_.resize(text_size_);
  const auto copy = [&](const Sequence& from, std::int64_t begin, std::size_t size,
                        std::int64_t text, bool reverse, char bare_quality) {
    const std::span bases{bases_.data() + text, size};
    from.read_bases(begin, bases);
    if (reverse) io::reverse_complement(bases);
    const std::span qualities{qualities_.data() + text, size};
    if (!from.has_qualities) return std::fill(qualities.begin(), qualities.end(), bare_quality);
    from.qualities.read(begin, qualities);
    if (reverse) io::reverse(qualities);
  };
  const auto count = std::ssize(stretches_);
  parallel_for(threads(), count + std::ssize(placed_), [&](int, std::int64_t index) {
    if (index < count) {
      const Stretch& stretch = stretches_[index];
      return copy(job_.targets[stretch.target].sequence, stretch.begin, stretch.end - stretch.begin,
                  stretch.text, false, kBareDraft);
    }
    const Placed& placed = placed_[index - count];
    const Overlap& overlap = *placed.overlap;
    copy(placed.read(), overlap.read_begin, overlap.read_span(), placed.text,
         overlap.reverse && !job_.has_oriented_reads, kBareRead);
  });
}

// Alignment and consensus both read this copy. Without it, each uploads what it needs in pieces.
void PartText::upload() {
  uploaded_bases_ = uploaded_qualities_ = {};
  const std::int64_t bytes = 2 * text_size_ + room_for_targets_;
  if (device_text_.size() < bytes) {
    const std::int64_t room = bytes + bytes / 4;
    device_text_ = {ctx_, 0};
    if (static_cast<std::size_t>(room) > budget_ / 3) return;
    try {
      device_text_ = {ctx_, room};
    } catch (const OutOfMemory&) {
      return;  // Other processes on the GPU, such as the job's other ranks, have taken the memory.
    }
  }
  const auto copy = [&](const Bytes& text, char* to) {
    ctx_.copy_bytes(to, text.data(), text_size_);
    return UploadedText{{text.data(), text_size_}, to};
  };
  uploaded_qualities_ = copy(qualities_, device_text_.data());
  uploaded_bases_ = copy(bases_, device_text_.data() + text_size_);
  ctx_.synchronize();
}

EditAlignments PartText::align() {
  const Timed timed{work.seconds.align};
  std::vector<TextRange> reads, targets;
  for (const Placed& placed : placed_) {
    const Overlap& overlap = *placed.overlap;
    reads.push_back({placed.text, overlap.read_span()});
    targets.push_back({stretch_of(overlap).text_at(overlap.target_begin), overlap.target_span()});
  }
  EditAlignments alignments =
      edit_align(ctx_, {bases(), reads}, {bases(), targets}, kernel_budget(), uploaded_bases_);
  if (on_gpu()) work.alignments_left_to_cpu += alignments.on_cpu;
  return alignments;
}

// The targets join the text, so that the reads need not be uploaded again.
EditAlignments PartText::align_to(Span<const TextRange> reads, const SequenceBatch& targets) {
  if (uploaded_bases_.device == nullptr || targets.text.size() > room_for_targets_) {
    return edit_align(ctx_, {bases(), reads}, targets, kernel_budget());
  }
  std::ranges::copy(targets.text, bases_.data() + text_size_);
  ctx_.copy_bytes(device_text_.data() + 2 * text_size_, targets.text.data(), targets.text.size());
  ctx_.synchronize();
  std::vector<TextRange> moved{targets.ranges.begin(), targets.ranges.end()};
  for (TextRange& range : moved) range.offset += text_size_;
  const Span<const char> text{bases_.data(), text_size_ + targets.text.size()};
  return edit_align(ctx_, {text, reads}, {text, moved}, kernel_budget(),
                    {text, uploaded_bases_.device});
}

bool PartText::is_poor(const Placed& placed, std::int64_t text, std::int64_t length) const {
  return placed.read().has_qualities &&
         mean_quality(sequence_at(text, length).qualities) < job_.options.quality_threshold;
}

void PartText::solve_on_cpu(const std::vector<PoaWindow>& windows, const PoaOptions& options,
                            std::vector<PoaResult>& results) {
  std::vector<PoaWindow> too_large;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index].status == PoaStatus::out_of_memory) too_large.push_back(windows[index]);
  }
  if (too_large.empty()) return;

  // One worker at a time has the host memory that the scan has left.
  const std::lock_guard lock{job_.spare_memory};
  const std::size_t budget = job_.budget.capped() ? job_.budget.for_scanning() : 0;
  auto solved = poa_consensus(Context{Device::cpu(cpu_threads_)}, too_large, options, budget);
  for (auto next = solved.begin(); PoaResult & result : results) {
    if (result.status == PoaStatus::out_of_memory) result = std::move(*next++);
  }
}

std::vector<PoaResult> PartText::solve(const std::vector<PoaWindow>& windows,
                                       const std::function<WindowPlace(std::size_t)>& place_of) {
  const Timed timed{work.seconds.consensus};
  const PoaOptions options{.scores = job_.options.scores, .trim = job_.trim};
  std::vector<PoaResult> results = poa_consensus_uploaded(
      ctx_, windows, uploaded_bases_, uploaded_qualities_, options, kernel_budget());
  if (on_gpu()) solve_on_cpu(windows, options, results);
  work.routes.add(results);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const PoaResult& result = results[index];
    if (result.status == PoaStatus::ok) continue;
    const auto [target, position] = place_of(index);
    throw OutOfMemory(
        concat("window ", position / job_.options.window_length, " of ",
               io::quote(job_.targets[target].name), ", with ", windows[index].size() - 1,
               " layers, failed: ", to_string(result.status),
               result.bytes_needed > 0
                   ? concat(" for matrices of ", (result.bytes_needed >> 20) + 1, " MiB")
                   : "",
               "; allow more memory, or choose shorter windows"),
        result.bytes_needed);
  }
  return results;
}

}  // namespace gbio::detail::polish
