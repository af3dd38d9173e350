// Polishing with several processes. The library knows nothing of how they talk.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

struct Piece;

class Peers {
 public:
  virtual ~Peers() = default;

  virtual Share share() const = 0;
  // To the first process, which receives each one's messages in order.
  virtual void send(std::string_view message) = 0;
  virtual std::string receive(int from) = 0;
  // Gives every process the first one's message. All must call it together.
  virtual void broadcast(std::string& message) = 0;
};

// Throws FileError in the first process unless all have the same options, targets and overlaps, and
// the same `more`.
void require_same_job(const Job& job, Peers& peers, std::int64_t more = 0);

// From a process that has polished its share to the first, which adds its counts to the job's.
void send_share(const Job& job, const std::vector<Piece>& pieces, Peers& peers);
void receive_share(Job& job, int from, Peers& peers, const std::function<void(const Piece&)>& take);

// The messages of all processes, joined in their order. All must call it together.
std::string gather_to_all(Peers& peers, std::string message);

}  // namespace gbio::detail::polish
