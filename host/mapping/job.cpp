// One thread scans the reads into batches, from before the index is built. Workers fetch a batch's
// bases, map it and print it, and the calling thread writes the batches in order.

#include "host/mapping/job.hpp"

#include <chrono>
#include <deque>

#include "host/io/error.hpp"
#include "host/runtime/in_order.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::mapping {
namespace {

// On a GPU a batch lasts at least as long as its largest read, so it must be large to fill that
// time. All pairs give so many lines that the host is the limit, and needs more batches.
constexpr std::int64_t kBatchBytes = 80 << 20;
constexpr std::int64_t kAllPairsBatchBytes = 16 << 20;
// A budget holds this many batches: waiting, fetched, staged for a GPU, and as results.
constexpr int kBatchesInBudget = 64;
constexpr int kWorkersPerGpu = 10;
constexpr int kCpuWorkers = 2;

struct Batch {
  std::int64_t number;  // Among those of all processes.
  SequenceBlock reads;
};

// The batches of one process, which a thread of its own scans ahead.
class BatchStream {
 public:
  BatchStream(const MapJob& job, polish::Share share)
      : batch_bytes_(batch_bytes(job)), share_(share), scanner_([this, &job] { scan(job); }) {}

  ~BatchStream() {
    change([&] { is_abandoned_ = true; });
  }

  // Nothing at the end. A failure of the scan comes after the batches before it.
  std::optional<Batch> next() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return has_ended_ || !waiting_.empty(); });
    if (waiting_.empty() && failure_) std::rethrow_exception(failure_);
    if (waiting_.empty()) return std::nullopt;
    Batch batch = std::move(waiting_.front());
    waiting_.pop_front();
    waiting_bytes_ -= batch.reads.held_bytes();
    changed_.notify_all();
    return batch;
  }

  // After the end.
  std::int64_t count() const { return count_; }
  const std::optional<std::string>& warning() const { return warning_; }

 private:
  struct Abandoned {};

  void change(const auto& edit) {
    const std::lock_guard lock{mutex_};
    edit();
    changed_.notify_all();
  }

  void hand_over(SequenceBlock reads) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return is_abandoned_ || waiting_bytes_ < 4 * batch_bytes_; });
    if (is_abandoned_) throw Abandoned{};
    if (count_ % share_.count == share_.index) {
      waiting_bytes_ += reads.held_bytes();
      waiting_.push_back({count_, std::move(reads)});
      changed_.notify_all();
    }
    ++count_;
  }

  void scan(const MapJob& job) {
    std::exception_ptr failure;
    try {
      SequenceBlock reads;
      warning_ =
          scan_files(job.reads, scan_threads(job), [&](const auto& record, const auto& file) {
            reads.add(record, file);
            if (reads.bytes() >= batch_bytes_) hand_over(std::exchange(reads, {}));
          });
      if (!reads.empty()) hand_over(std::move(reads));
    } catch (...) {
      failure = std::current_exception();
    }
    change([&] {
      failure_ = failure;
      has_ended_ = true;
    });
  }

  static std::int64_t batch_bytes(const MapJob& job) {
    const std::int64_t best = job.options.all_pairs ? kAllPairsBatchBytes : kBatchBytes;
    return job.memory_budget > 0 ? std::min(best, job.memory_budget / kBatchesInBudget + 1) : best;
  }

  static int scan_threads(const MapJob& job) {
    if (job.memory_budget == 0) return job.threads;
    return static_cast<int>(
        std::clamp<std::int64_t>(job.memory_budget / 4 / io::kScanBytesPerThread, 1, job.threads));
  }

  const std::int64_t batch_bytes_;
  const polish::Share share_;
  std::optional<std::string> warning_;
  std::mutex mutex_;  // Guards the members below.
  std::condition_variable changed_;
  std::deque<Batch> waiting_;
  std::int64_t waiting_bytes_ = 0;
  std::int64_t count_ = 0;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
  std::exception_ptr failure_;
  std::jthread scanner_;
};

struct PrintedBatch {
  std::int64_t number;
  std::int64_t bases;
  std::int64_t mapped_reads = 0, mappings = 0;
  std::string text;
};

class Runner {
 public:
  explicit Runner(const MapJob& job)
      : job_(job),
        share_(job.peers != nullptr ? job.peers->share() : polish::Share{}),
        options_(job.options) {}

  // As in minimap2, targets come in batches, and a part ends with the one that makes it too large.
  // Once the budget is exceeded, the rest is only counted, so that the refusal can name enough.
  MapSummary run() {
    const std::int64_t batch_bases = std::min<std::int64_t>(job_.part_bases, 50'000'000);
    SequenceBlock part;
    PartSize size;
    std::int64_t in_whole_batches = 0;
    const auto end_part = [&] {
      if (summary_.devices.empty()) summary_.devices = job_.devices();
      if (fits_budget()) map_part(std::exchange(part, {}));
      size = {};
      in_whole_batches = 0;
    };
    add_warning(scan_files(job_.targets, job_.threads, [&](const auto& record, const auto& file) {
      if (in_whole_batches > job_.part_bases) {
        require_rereadable();
        end_part();
      }
      size = {size.bytes + SequenceBlock::bytes_of(record), size.bases + record.length};
      largest_ = {std::max(largest_.bytes, size.bytes), std::max(largest_.bases, size.bases)};
      if (fits_budget()) part.add(record, file);
      if (size.bases - in_whole_batches >= batch_bases) in_whole_batches = size.bases;
    }));
    if (size.bytes == 0) {
      throw FileError(name_of(job_.targets, 0) + ": there are no sequences to map against");
    }
    end_part();
    if (!fits_budget()) {
      throw InvalidArgument(concat("the memory budget is too low: the targets need ",
                                   (needed_bytes() >> 20) + 1,
                                   " MiB; raise --memory, or lower -I"));
    }
    return std::move(summary_);
  }

 private:
  struct PartSize {
    std::int64_t bytes = 0, bases = 0;
  };

  static std::string name_of(const InputFiles& files, std::size_t index) {
    return files.names.empty() ? io::display_name(files.paths[index]) : files.names[index];
  }

  void add_warning(const std::optional<std::string>& warning) {
    if (warning) summary_.warnings.push_back(*warning);
  }

  void require_rereadable() const {
    for (std::size_t index = 0; index < job_.reads.paths.size(); ++index) {
      if (io::File::open_regular(job_.reads.paths[index], name_of(job_.reads, index))) continue;
      throw FileError(name_of(job_.reads, index) + ": the targets need several parts, but a pipe " +
                      "can be read only once; raise -I, or give the reads as a file");
    }
  }

  // For the largest part so far. On the CPU its index counts too.
  std::int64_t needed_bytes() const {
    constexpr int kBytesPerMinimizer = 48;
    const bool on_cpu = !summary_.devices.empty() && summary_.devices[0].backend() == Backend::cpu;
    const std::int64_t minimizers = 2 * largest_.bases / (options_.sketch.w + 1);
    return on_cpu ? 2 * largest_.bytes + minimizers * kBytesPerMinimizer : largest_.bytes;
  }

  // An index is built before any batch is fetched, but then shares the budget with them.
  bool fits_budget() const {
    return job_.memory_budget == 0 || needed_bytes() <= job_.memory_budget;
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the bases are freed before mapping.
  std::vector<Mapper> build_mappers(SequenceBlock part) {
    TextBuffer buffer;
    const std::vector<NamedSequence> targets = part.fetch(buffer, job_.threads);
    const std::vector<Device>& devices = summary_.devices;
    std::vector<std::optional<Mapper>> built(devices.size());
    parallel_for(std::ssize(devices), std::ssize(devices), [&](int, std::int64_t index) {
      MapOptions options = options_;
      const auto sharers = std::ranges::count(devices, devices[index].ordinal(), &Device::ordinal);
      if (sharers > 1) options.device_budget = describe(devices[index]).memory_bytes / 2 / sharers;
      built[index].emplace(Context{devices[index]}, targets, options);
    });
    std::vector<Mapper> mappers;
    for (const auto& mapper : built) {
      mappers.push_back(*mapper);
      summary_.index_was_on_host |= mapper->index_is_on_host();
    }
    summary_.targets += std::ssize(targets);
    summary_.target_bases += part.bases();
    // The first part's cutoff holds for all.
    summary_.cutoff = options_.cutoff = mappers[0].options().cutoff;
    return mappers;
  }

  PrintedBatch print(const Mapper& mapper, const Batch& batch, TextBuffer& buffer) const {
    const std::vector<NamedSequence> reads = batch.reads.fetch(buffer, (job_.threads + 3) / 4);
    const std::vector<MappedRead> results = mapper.map(reads);
    PrintedBatch printed{batch.number, batch.reads.bases()};
    for (std::size_t index = 0; index < reads.size(); ++index) {
      mapper.append_paf(reads[index], results[index], printed.text, job_.print_unmapped);
      printed.mapped_reads += results[index].mappings.empty() ? 0 : 1;
      printed.mappings += std::ssize(results[index].mappings);
    }
    return printed;
  }

  void map_part(SequenceBlock part) {
    if (!batches_) batches_.emplace(job_, share_);
    const std::vector<Mapper> mappers = build_mappers(std::move(part));
    if (summary_.parts++ == 0) {
      summary_.index_seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    }
    const bool on_gpu = summary_.devices[0].backend() == Backend::gpu;
    std::vector<TextBuffer> buffers(on_gpu ? kWorkersPerGpu * mappers.size() : kCpuWorkers);
    std::int64_t written = 0;
    const auto write_others = [&](std::int64_t until) {
      for (; written < until && share_.index == 0; ++written) {
        job_.write(job_.peers->receive(static_cast<int>(written % share_.count)));
      }
    };
    run_in_order(
        static_cast<int>(buffers.size()), [&] { return batches_->next(); },
        [&](int worker, const Batch& batch) {
          return print(mappers[worker % mappers.size()], batch, buffers[worker]);
        },
        [&](const PrintedBatch& batch) {
          write_others(batch.number);
          share_.index == 0 ? job_.write(batch.text) : job_.peers->send(batch.text);
          ++written;
          summary_.mapped_reads += batch.mapped_reads;
          summary_.mappings += batch.mappings;
          job_.progress(summary_.read_bases += batch.bases);
        });
    write_others(batches_->count());
    if (summary_.parts == 1) add_warning(batches_->warning());
    batches_.reset();
    summary_.counts.resize(mappers.size());
    for (std::size_t index = 0; index < mappers.size(); ++index) {
      summary_.counts[index] += mappers[index].counts();
    }
  }

  using Clock = std::chrono::steady_clock;

  const MapJob& job_;
  const polish::Share share_;
  const Clock::time_point start_ = Clock::now();
  MapOptions options_;
  MapSummary summary_;
  PartSize largest_;
  std::optional<BatchStream> batches_{std::in_place, job_, share_};
};

}  // namespace

MapSummary run_map_job(const MapJob& job) { return Runner{job}.run(); }

}  // namespace gbio::detail::mapping
