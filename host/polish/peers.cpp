#include "host/polish/peers.hpp"

#include <cstring>
#include <sstream>

#include "host/polish/methods.hpp"

namespace gbio::detail::polish {
namespace {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T from_bytes(const std::string& message) {
  T value{};
  std::memcpy(&value, message.data(), std::min(sizeof value, message.size()));
  return value;
}

// A hash of the options, the targets and the overlaps, which is the same for every share.
std::size_t fingerprint(const Job& job) {
  std::size_t hash = 0;
  const auto add = [&hash](const auto&... values) {
    ((hash = hash * 1099511628211 + std::hash<std::string_view>{}(bytes_of(values))), ...);
  };
  const PolishOptions& options = job.options;
  add(options.window_length, options.quality_threshold, options.error_threshold,
      options.scores.match, options.scores.mismatch, options.scores.gap, job.trim,
      options.fragment_correction, options.include_unpolished, job.is_accurate(), options.rounds,
      std::hash<std::string>{}(job.summary.preset), options.qualities, options.changes,
      job.reads.size());
  for (const Target& target : job.targets) {
    add(std::hash<std::string>{}(target.name), target.sequence.length);
  }
  for (const Overlap& overlap : job.overlaps) {
    add(overlap.read, overlap.read_length, overlap.read_begin, overlap.read_end, overlap.target,
        overlap.target_begin, overlap.target_end, overlap.reverse);
  }
  return hash;
}

[[noreturn]] void fail_other_job(int rank) {
  throw FileError(concat("rank ", rank, " has other input files or options; ",
                         "for a separate job in each rank, use --no-mpi"));
}

struct ShareHeader {
  std::int64_t pieces;
  PolishSummary::Layers layers;
  std::int64_t overlaps;  // Those that stream are known only at the end.
  std::array<std::int64_t, kFurtherPiece> streamed_fates;
};

std::string text_of(const std::vector<PolishChange>& changes) {
  std::string text;
  for (const PolishChange& change : changes) {
    text +=
        concat(change.position, ' ', change.draft, ' ', change.polished, ' ', change.quality, ' ');
  }
  return text;
}

std::vector<PolishChange> changes_in(const std::string& text) {
  std::istringstream words{text};
  words.imbue(std::locale::classic());
  words.exceptions(std::ios::badbit);
  std::vector<PolishChange> changes;
  for (PolishChange next; words >> next.position >> next.draft >> next.polished >> next.quality;) {
    changes.push_back(next);
  }
  return changes;
}

}  // namespace

void require_same_job(const Job& job, Peers& peers, std::int64_t more) {
  const std::size_t mine = fingerprint(job) + more;
  if (peers.share().index != 0) return peers.send(bytes_of(mine));
  for (int from = 1; from < peers.share().count; ++from) {
    if (from_bytes<std::size_t>(peers.receive(from)) != mine) fail_other_job(from);
  }
}

void send_share(const Job& job, const std::vector<Piece>& pieces, Peers& peers) {
  ShareHeader header{std::ssize(pieces), job.summary.layers, job.summary.overlaps.total};
  std::ranges::copy(job.streamed_fates, header.streamed_fates.begin());
  peers.send(bytes_of(header));
  peers.send({reinterpret_cast<const char*>(job.fates.data()), job.fates.size()});
  for (const Piece& piece : pieces) {
    peers.send(bytes_of(piece.counts));
    peers.send(piece.bases);
    peers.send(piece.qualities);
    peers.send(text_of(piece.changes));
  }
}

void receive_share(Job& job, int from, Peers& peers,
                   const std::function<void(const Piece&)>& take) {
  const auto header = from_bytes<ShareHeader>(peers.receive(from));
  if (header.overlaps != job.summary.overlaps.total) fail_other_job(from);
  job.summary.layers += header.layers;
  for (int fate = 0; fate < kFurtherPiece; ++fate)
    job.streamed_fates[fate] += header.streamed_fates[fate];
  const std::string fates = peers.receive(from);
  for (std::size_t read = 0; read < fates.size(); ++read) job.fates[read] |= fates[read];
  for (std::int64_t index = 0; index < header.pieces; ++index) {
    take({from_bytes<Piece::Counts>(peers.receive(from)), peers.receive(from), peers.receive(from),
          changes_in(peers.receive(from))});
  }
}

std::string gather_to_all(Peers& peers, std::string message) {
  const Share share = peers.share();
  if (share.index != 0) peers.send(message);
  for (int from = 1; share.index == 0 && from < share.count; ++from) message += peers.receive(from);
  peers.broadcast(message);
  return message;
}

}  // namespace gbio::detail::polish
