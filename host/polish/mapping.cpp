#include "host/polish/mapping.hpp"

#include <future>

#include "gbio/map.hpp"
#include "host/runtime/in_order.hpp"

namespace gbio::detail::polish {
namespace {

// A batch ends with a few warps on its hardest reads, so many must share a GPU.
constexpr int kMappingWorkersPerGpu = 10;
constexpr int kMappingWorkersOnCpu = 2;
// A batch as it is fetched and as it is staged, and the mapper's results.
constexpr std::int64_t kBytesPerMappedBase = 2;
// The CPU's index while it is built.
constexpr std::int64_t kIndexBytesPerBase = 10;

std::vector<Mapper> build_mappers(const std::vector<Device>& devices,
                                  const std::vector<PolishedSequence>& draft,
                                  const std::string& preset) {
  std::vector<NamedSequence> targets;
  targets.reserve(draft.size());
  for (const PolishedSequence& contig : draft) targets.push_back({contig.name, contig.bases});
  std::vector<std::future<Mapper>> building;
  building.reserve(devices.size());
  for (const Device& device : devices) {
    MapOptions options = MapOptions::preset(preset);
    const auto sharers = std::ranges::count(devices, device.ordinal(), &Device::ordinal);
    if (sharers > 1 && device.backend() == Backend::gpu) {
      options.device_budget =
          static_cast<std::int64_t>(describe(device).memory_bytes) / 2 / sharers;
    }
    building.push_back(
        std::async(std::launch::async | std::launch::deferred, [&targets, device, options] {
          return Mapper{Context{device}, targets, options};
        }));
  }
  std::vector<Mapper> mappers;
  mappers.reserve(devices.size());
  for (std::future<Mapper>& mapper : building) mappers.push_back(mapper.get());
  return mappers;
}

// The processes take the reads in turn.
std::vector<MappedOverlap> map_batch(const Mapper& mapper, const ReadBatch& batch, Share share,
                                     Bytes& buffer) {
  char* text = buffer.resize(batch.bases);
  std::vector<NamedSequence> reads;
  std::vector<std::int64_t> numbers;
  for (std::int64_t number = batch.first; const StoredRead& read : batch.reads) {
    if (number++ % share.count != share.index) continue;
    const std::size_t length = read.text.length;
    read.text.read_bases(0, {text, length});
    reads.push_back({read.name, {text, length}});
    numbers.push_back(number - 1);
    text += length;
  }
  const std::vector<MappedRead> results = mapper.map(reads);
  std::vector<MappedOverlap> overlaps;
  for (std::size_t index = 0; index < results.size(); ++index) {
    for (const Mapping& m : results[index].mappings) {
      overlaps.push_back({{numbers[index], m.read_begin, m.read_end, m.target, m.target_begin,
                           m.target_end, m.reverse},
                          !m.primary});
    }
  }
  return overlaps;
}

void exchange_overlaps(Peers& peers, std::vector<MappedOverlap>& overlaps) {
  const std::string all = gather_to_all(peers, {reinterpret_cast<const char*>(overlaps.data()),
                                                overlaps.size() * sizeof(MappedOverlap)});
  overlaps.resize(all.size() / sizeof(MappedOverlap));
  all.copy(reinterpret_cast<char*>(overlaps.data()), all.size());
  std::ranges::stable_sort(overlaps, {}, [](const MappedOverlap& m) { return m.overlap.read; });
}

}  // namespace

std::vector<MappedOverlap> map_reads(Job& job, const Request& request,
                                     const std::vector<PolishedSequence>& draft, ReadSet& reads) {
  const Timed timed{job.summary.seconds.map};
  const std::vector<Device>& devices = request.devices;
  const std::int64_t gpus = std::ranges::count(devices, Backend::gpu, &Device::backend);
  std::int64_t index_bytes = 0;
  for (const PolishedSequence& contig : draft) {
    index_bytes += kIndexBytesPerBase * std::ssize(contig.bases) * (std::ssize(devices) - gpus);
  }
  const std::int64_t batch_bytes = kBytesPerMappedBase * reads.batch_bases();
  job.budget.borrow(index_bytes + batch_bytes, "the mapper's index");
  if (job.budget.is_overdrawn()) return {};
  const std::int64_t workers = std::clamp<std::int64_t>(
      (job.budget.left() - index_bytes) / batch_bytes, 1,
      (gpus > 0 ? kMappingWorkersPerGpu : kMappingWorkersOnCpu) * std::ssize(devices));

  const std::vector<Mapper> mappers = build_mappers(devices, draft, job.summary.preset);
  std::vector<Bytes> buffers(workers);
  std::vector<MappedOverlap> overlaps;
  std::size_t next = 0;
  std::int64_t bases = 0;
  run_in_order(
      static_cast<int>(workers),
      [&] {
        const ReadBatch* const batch = reads.batch(next++);
        bases += batch != nullptr ? batch->bases : 0;
        return batch != nullptr ? std::optional{batch} : std::nullopt;
      },
      [&](int worker, const ReadBatch* batch) {
        return map_batch(mappers[worker % mappers.size()], *batch, request.share(),
                         buffers[worker]);
      },
      [&](const std::vector<MappedOverlap>& more) {
        overlaps.insert(overlaps.end(), more.begin(), more.end());
        if (job.options.progress) job.options.progress(0, job.share.size());
      });
  if (request.peers != nullptr) {
    require_same_job(job, *request.peers, bases);
    exchange_overlaps(*request.peers, overlaps);
  }
  return overlaps;
}

}  // namespace gbio::detail::polish
