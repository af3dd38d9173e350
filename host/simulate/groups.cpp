#include "host/simulate/groups.hpp"

#include "host/io/bases.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::simulate {
namespace {

// Stream 0 of a group is for its truth.
Random stream_of(const GroupModel& model, std::int64_t group, std::int64_t stream) {
  return {model.seed, static_cast<std::uint64_t>(group * (model.depth + 1) + stream)};
}

}  // namespace

std::string group_truth(const GroupModel& model, std::int64_t group) {
  Random random = stream_of(model, group, 0);
  return random_bases(random, model.length);
}

void append_group_read(const GroupModel& model, std::int64_t group, std::int64_t read,
                       std::string& sam) {
  Random random = stream_of(model, group, read + 1);
  const std::string truth = group_truth(model, group);
  NoisyCopy copy;
  while (copy.bases.size() < 2) copy = add_noise(random, truth, model.error);
  if (random.chance(model.reversed)) {
    io::reverse_complement(copy.bases);
    io::reverse(copy.qualities);
  }
  const std::string name = 'g' + std::to_string(group);
  sam += name + '.' + std::to_string(read) + "\t4\t*\t0\t0\t*\t*\t0\t0\t";
  sam.append(copy.bases).append("\t").append(copy.qualities).append("\tMI:Z:").append(name) += '\n';
}

}  // namespace gbio::simulate
