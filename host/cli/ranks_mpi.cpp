// MPI's default error handler ends the job with a message, so no call's result is checked.

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>

#include "host/cli/ranks.hpp"
#include "host/io/error.hpp"

namespace gbio::cli {
namespace {

using detail::polish::Share;

// MPI counts in int. A message ends with its first shorter block.
constexpr std::size_t kBlockBytes = 1 << 20;

Share share_in(MPI_Comm communicator) {
  Share share;
  MPI_Comm_rank(communicator, &share.index);
  MPI_Comm_size(communicator, &share.count);
  return share;
}

// A launcher may have bound each rank to cores of its own. Those whose cores overlap share them.
LocalRank place_on(MPI_Comm machine) {
  const Share share = share_in(machine);
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(share.count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  auto sharers = std::count_if(all.begin(), all.end(), [&](cpu_set_t common) {
    CPU_AND(&common, &common, &own);
    return CPU_COUNT(&common) > 0;
  });
  // Fewer usable threads than cores mean a quota of processor time, which is the whole job's.
  const int usable = Device::cpu().threads();
  if (usable != CPU_COUNT(&own)) sharers = share.count;
  return {share.index, share.count, std::max(usable / static_cast<int>(sharers), 1)};
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    if (provided < MPI_THREAD_FUNNELED) throw Error("this MPI library does not allow threads");
    MPI_Comm machine{};
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    local_ = place_on(machine);
    MPI_Comm_free(&machine);
  }

  Share share() const override { return share_in(MPI_COMM_WORLD); }
  LocalRank local() const override { return local_; }

  void send(std::string_view message) override {
    for (std::size_t begin = 0; begin <= message.size(); begin += kBlockBytes) {
      const std::string_view block = message.substr(begin, kBlockBytes);
      // Synchronous, so that results cannot pile up in the first rank before their turn.
      MPI_Ssend(block.data(), static_cast<int>(block.size()), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
  }

  std::string receive(int from) override {
    std::string message;
    for (int size = kBlockBytes; size == kBlockBytes;) {
      MPI_Status status;
      MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_BYTE, &size);
      message.resize(message.size() + size);
      MPI_Recv(message.data() + message.size() - size, size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
    return message;
  }

  void broadcast(std::string& message) override {
    std::uint64_t size = message.size();
    MPI_Bcast(&size, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    message.resize(size);
    for (std::size_t begin = 0; begin < size; begin += kBlockBytes) {
      const auto count = static_cast<int>(std::min(kBlockBytes, size - begin));
      MPI_Bcast(message.data() + begin, count, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
  }

  std::string share_input(const std::string& path) override {
    const bool first = share().index == 0;
    int is_pipe = first && !io::File::open_regular(path, path) ? 1 : 0;
    MPI_Bcast(&is_pipe, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (is_pipe == 0) return path;
    std::unique_ptr<io::File>& copy = copies_[path];
    if (copy) return copy->path();

    copy = io::File::temporary();
    std::ifstream pipe;
    if (first) pipe.open(path == "-" ? "/dev/stdin" : path, std::ios::binary);
    std::string block(kBlockBytes, 0);
    for (int size = kBlockBytes; size == kBlockBytes;) {
      if (first) {
        size = static_cast<int>(pipe.read(block.data(), kBlockBytes).gcount());
        if (pipe.fail() && !pipe.eof()) {
          io::fail_with_errno("cannot read " + io::display_name(path), errno);
        }
      }
      MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
      MPI_Bcast(block.data(), size, MPI_BYTE, 0, MPI_COMM_WORLD);
      copy->append({block.data(), static_cast<std::size_t>(size)});
    }
    return copy->path();
  }

  void finish() override { MPI_Finalize(); }
  void abort() override { MPI_Abort(MPI_COMM_WORLD, 1); }

 private:
  LocalRank local_;
  std::map<std::string, std::unique_ptr<io::File>> copies_;
};

}  // namespace

std::unique_ptr<Ranks> join_ranks() { return std::make_unique<MpiRanks>(); }

}  // namespace gbio::cli
